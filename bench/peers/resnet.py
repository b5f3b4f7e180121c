"""ResNet-18 and ResNet-34, with the names that timm gives their tensors."""

from typing import Any

from torch import Tensor, nn

BLOCKS = {18: [2, 2, 2, 2], 34: [3, 4, 6, 3]}


def convolution(inputs: int, outputs: int, side: int, stride: int = 1) -> nn.Module:
    return nn.Conv2d(inputs, outputs, side, stride, padding=side // 2, bias=False)


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv1 = convolution(inputs, outputs, 3, stride=outputs // inputs)
        self.conv2 = convolution(outputs, outputs, 3)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        shortcut = [convolution(inputs, outputs, 1, stride=2), nn.BatchNorm2d(outputs)]
        self.downsample = nn.Sequential(*(shortcut if inputs != outputs else []))

    def forward(self, x: Tensor) -> Any:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


class ResNet(nn.Module):
    def __init__(self, depth: int = 18, features: int = 64, classes: int = 1000) -> None:
        super().__init__()
        self.conv1, self.bn1 = convolution(3, features, 7, stride=2), nn.BatchNorm2d(features)
        self.stages = []
        for stage, blocks in enumerate(BLOCKS[depth]):
            inputs, outputs = features << max(stage - 1, 0), features << stage
            rest = (Residual(outputs, outputs) for _ in range(blocks - 1))
            self.stages.append(nn.Sequential(Residual(inputs, outputs), *rest))
            self.add_module(f"layer{stage + 1}", self.stages[-1])
        self.fc = nn.Linear(8 * features, classes)

    def forward(self, images: Tensor) -> Any:
        h = nn.functional.max_pool2d(self.bn1(self.conv1(images)).relu(), 3, 2, padding=1)
        for stage in self.stages:
            h = stage(h)
        return self.fc(h.mean((2, 3)))
