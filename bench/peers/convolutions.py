"""The peers of `resnet` and `depthwise`, and the inputs of both sides."""

import argparse
import json
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn

from bench import convolutions as work
from bench.peers.resnet import ResNet
from bench.peers.serving import Subject, measure_error, replying, serve
from bench.peers.structured import write_lines
from bench.workshop import read_lines


def as_rows(name: str, images: torch.Tensor) -> list[dict[str, Any]]:
    return [{name: image.permute(1, 2, 0).tolist()} for image in images]


def resnet(action: str, threads: int) -> Subject | None:
    model, image = ResNet().eval(), torch.randn(1, 3, 224, 224)
    graph = work.FOLDER / "resnet.onnx"
    if action == "write":
        work.CHECKPOINT.mkdir(exist_ok=True)
        save_file(model.state_dict(), work.CHECKPOINT / "model.safetensors")
        (work.CHECKPOINT / "config.json").write_text(json.dumps({"architecture": "resnet18"}))
        write_lines(work.EXAMPLES, as_rows("pixels", image))
        torch.onnx.export(model, (image,), graph, input_names=["images"])
        return None
    if action == "onnx":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(graph, options)
        return Subject(lambda: session.run(None, {"images": image.numpy()})[0])
    return Subject(torch.inference_mode()(lambda: model(image).numpy()))


def depthwise(action: str, side: int) -> Subject | None:
    layers = [
        nn.Conv2d(
            work.CHANNELS, work.CHANNELS, side, padding=side // 2, groups=work.CHANNELS, bias=False
        )
        for _ in range(2)
    ]
    images = torch.randn(work.IMAGES, work.CHANNELS, work.SIDE, work.SIDE)
    if action == "write":
        filters = (layer.weight[:, 0].permute(1, 2, 0).contiguous() for layer in layers)
        save_file({f"stack.{n}.weight": each for n, each in enumerate(filters)}, work.WEIGHTS)
        write_lines(work.EXAMPLES, as_rows("x", images))
        return None
    model = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU())
    if action == "channels-last":
        images = images.contiguous(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def step() -> None:
        model(images).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()

    return Subject(step, model(images).square().mean((1, 2, 3)).detach().numpy())


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("action", choices=["write", "eager", "channels-last", "onnx"])
    parser.add_argument("--filter", type=int, help="its side, for `depthwise`")
    parser.add_argument("--threads", type=int, required=True)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    with replying() as replies:
        if options.filter:
            subject = depthwise(options.action, options.filter)
        else:
            subject = resnet(options.action, options.threads)
        if subject:
            ours = np.ravel([list(row.values()) for row in read_lines(work.RESULTS)])
            serve(subject, lambda theirs: measure_error(ours, theirs), replies)


if __name__ == "__main__":
    main()
