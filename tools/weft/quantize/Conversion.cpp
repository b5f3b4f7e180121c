#include "tools/weft/quantize/Conversion.h"

#include "tools/weft/Meter.h"
#include "tools/weft/quantize/Rows.h"

#include <atomic>
#include <thread>

namespace weft::tools {
namespace {

using runtime::ParameterStorage;
using runtime::StoredTensor;

constexpr int64_t kSlabElements = int64_t{4} << 20;

/// Its threads end with it, since kernels may yet be compiled in forked processes.
void onAllThreads(unsigned threads, llvm::function_ref<void()> work) {
  std::vector<std::jthread> others;
  for (unsigned thread = 1; thread < threads; ++thread)
    others.emplace_back(work);
  work();
}

void divideByBalance(std::span<Lanes> tile, std::span<const float> balance) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  for (size_t at = 0; at < balance.size(); ++at)
    for (float &value : tile[at])
      value = std::clamp(value / balance[at], -kLargest, kLargest);
}

class TensorWriter {
public:
  TensorWriter(int64_t elements, unsigned threads)
      : meter("rounding the weights", elements), threads(threads) {}

  /// `tensor` has no bytes yet. They are those that were written since the last.
  void finishTensor(StoredTensor tensor) { finished.emplace_back(std::move(tensor), written); }

  void write(std::string_view bytes) {
    spool.write(bytes);
    written += bytes.size();
  }

  void writeReals(const StoredTensor &tensor, StoredType type) {
    size_t unit = unitBytes(type);
    for (int64_t first = 0; first < tensor.elementCount(); first += kSlabElements) {
      int64_t count = std::min(kSlabElements, tensor.elementCount() - first);
      slab.resize(count * unit);
      withReals(tensor, [&](auto realAt) {
        for (int64_t at = 0; at < count; ++at) {
          float real = realAt(first + at);
          uint16_t half = isHalf(type) ? toHalf(type, real) : 0;
          std::memcpy(&slab[at * unit], isHalf(type) ? static_cast<void *>(&half) : &real, unit);
        }
      });
      finishSlab(tensor, count);
    }
    finishTensor({tensor.name, dtypeOf(type), tensor.shape, {}});
  }

  void writeRows(const StoredTensor &tensor, const ParameterStorage &storage, Emphasis emphasis) {
    Rows rows(tensor, storage);
    QuantizedRow row = storage.row();
    emphasis.importance.resize(row.length, 1);
    int64_t rowsInSlab = llvm::divideCeilSigned(kSlabElements, row.length * kTileRows) * kTileRows;
    for (int64_t start = 0; start < rows.count(); start += rowsInSlab) {
      int64_t end = std::min(start + rowsInSlab, rows.count());
      slab.resize((end - start) * row.bytes());
      std::atomic<int64_t> next = start;
      onAllThreads(threads, [&] {
        std::vector<Lanes> tile(row.length);
        for (int64_t first = 0; (first = next.fetch_add(kTileRows)) < end;) {
          rows.read(first, tile);
          divideByBalance(tile, emphasis.balance);
          roundRows(row, tile, emphasis.importance,
                    static_cast<int>(std::min<int64_t>(kTileRows, end - first)),
                    &slab[(first - start) * row.bytes()]);
        }
      });
      finishSlab(tensor, (end - start) * row.length);
    }
    write(std::string(storage.paddedBytes() - rows.count() * row.bytes(), '\0'));
    finishTensor({tensor.name, dtypeOf(storage.type), {storage.paddedBytes()}, {}});
  }

  runtime::Spool spool;
  /// Each with the place at which it ends.
  std::vector<std::pair<StoredTensor, size_t>> finished;

private:
  void finishSlab(const StoredTensor &source, int64_t elements) {
    write(slab);
    source.release();
    meter.advance(elements);
  }

  Meter meter;
  unsigned threads;
  std::string slab;
  size_t written = 0;
};

} // namespace

Conversion::Conversion(const runtime::Safetensors &file, const runtime::StorageByName &storage,
                       const std::map<std::string, Emphasis> &emphases, unsigned threads) {
  int64_t elements = 0;
  for (const auto &[name, tensor] : file.tensors())
    elements += tensor.elementCount();
  TensorWriter writer(elements, threads);
  std::set<std::string> balances;
  for (const auto &[name, tensor] : file.tensors()) {
    ParameterStorage one = storage.contains(name) ? storage.at(name) : ParameterStorage();
    if (!isQuantized(one.type)) {
      writer.writeReals(tensor, one.type);
      continue;
    }
    writer.writeRows(tensor, one, one.balance.empty() ? Emphasis() : emphases.at(name));
    if (one.balance.empty() || !balances.insert(one.balance).second)
      continue;
    runtime::Shape shape;
    for (int axis : one.along)
      shape.push_back(one.shape[axis]);
    auto balance = StoredTensor::ofFloats(one.balance, shape, emphases.at(name).balance.data());
    writer.write(balance.bytes);
    writer.finishTensor(balance);
  }

  std::string_view all = bytes.emplace(writer.spool.finish()).bytes();
  for (size_t start = 0; auto &[tensor, end] : writer.finished) {
    tensor.bytes = all.substr(start, end - start);
    tensor.isMapped = true;
    converted.push_back(std::move(tensor));
    start = end;
  }
}

} // namespace weft::tools
