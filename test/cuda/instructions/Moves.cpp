// `mov`, `ld` and `st`.

#include "test/cuda/instructions/Lanewise.h"
#include "test/cuda/machine/Access.h"

namespace weft::standin {

namespace {

template <typename Whole, typename Part>
void pack(Warp &warp, const Instruction &instruction, Mask lanes) {
  Lanes<Stored<Whole>> wholes{};
  for (size_t part = 0; part < sizeof(Whole) / sizeof(Part); ++part)
    for (int lane = 0; lane < kLanes; ++lane)
      wholes[lane] |= Whole{warp.get<Part>(instruction.operands[1 + part], lane)}
                      << 8 * sizeof(Part) * part;
  warp.set(instruction.operands[0], wholes, lanes);
}

template <typename Whole, typename Part>
void unpack(Warp &warp, const Instruction &instruction, Mask lanes) {
  for (size_t part = 0; part < sizeof(Whole) / sizeof(Part); ++part) {
    Lanes<uint32_t> parts;
    for (int lane = 0; lane < kLanes; ++lane)
      parts[lane] = warp.get<Whole>(instruction.operands[0], lane) >> 8 * sizeof(Part) * part;
    warp.set(instruction.operands[1 + part], parts, lanes);
  }
}

/// The whole is the first operand in either direction, and the lowest part is next.
template <typename Whole, typename Part>
void moveParts(Decoder &d, bool packs) {
  constexpr int kWhole = kTypeOf<Whole>.bits, kPart = kTypeOf<Part>.bits;
  Instruction instruction = d.blank(packs ? pack<Whole, Part> : unpack<Whole, Part>);
  if (packs)
    instruction.operands[0] = d.destination(d.operand(), kWhole);
  for (size_t index = 1; const Operand &part : d.vector(kWhole / kPart))
    instruction.operands[index++] = packs ? d.source(part, kPart) : d.destination(part, kPart);
  if (!packs)
    instruction.operands[0] = d.source(d.operand(), kWhole);
  d.emit(instruction);
}

void decodeMov(Decoder &d) {
  Type type = d.type();
  bool packs = d.peek(1).kind == Operand::Vector;
  if (!packs && d.peek().kind != Operand::Vector)
    withType<bool, uint16_t, uint32_t, uint64_t>(
        type, [&]<typename T>(T) { lanewise(d, [](T a) { return a; }); });
  else if (type.bits == 32)
    moveParts<uint32_t, uint16_t>(d, packs);
  else if (d.peek(packs).elements.size() == 4)
    moveParts<uint64_t, uint16_t>(d, packs);
  else
    moveParts<uint64_t, uint32_t>(d, packs);
}

/// The base of an address comes after the elements.
constexpr size_t kBase = 4;

template <typename T>
T elementAt(const std::byte *place, size_t index) {
  T element;
  std::memcpy(&element, place + index * sizeof(T), sizeof(T));
  return element;
}

template <typename T, Access Kind>
void load(Warp &warp, const Instruction &instruction, Mask lanes) {
  static std::array<std::byte, 16> unread;
  size_t count = instruction.count;
  Lanes<std::byte *> places;
  places.fill(unread.data());
  locate<Kind>(warp, instruction.space,
               addressesOf(warp, instruction.operands[kBase], instruction.immediate),
               count * sizeof(T), lanes, places);
  for (size_t index = 0; index < count; ++index) {
    Lanes<Stored<T>> values;
    for (int lane = 0; lane < kLanes; ++lane)
      values[lane] = toStored(elementAt<T>(places[lane], index));
    warp.set(instruction.operands[index], values, lanes);
  }
}

template <typename T>
void loadParameter(Warp &warp, const Instruction &instruction, Mask lanes) {
  for (size_t index = 0; index < instruction.count; ++index) {
    Lanes<Stored<T>> values;
    values.fill(
        toStored(elementAt<T>(&warp.block.launch.parameters[instruction.immediate], index)));
    warp.set(instruction.operands[index], values, lanes);
  }
}

template <typename T>
void store(Warp &warp, const Instruction &instruction, Mask lanes) {
  size_t count = instruction.count;
  Lanes<std::byte *> places;
  locate<Access::Write>(warp, instruction.space,
                        addressesOf(warp, instruction.operands[kBase], instruction.immediate),
                        count * sizeof(T), lanes, places);
  for (size_t index = 0; index < count; ++index)
    for (int lane : LanesIn{lanes}) {
      T value = warp.get<T>(instruction.operands[index], lane);
      std::memcpy(places[lane] + index * sizeof(T), &value, sizeof(T));
    }
}

Instruction startAccess(Decoder &d, Type type) {
  d.allowsWiderRegisters = true;
  Instruction instruction = d.blank();
  instruction.space = d.space();
  instruction.count = d.accept("v4") ? 4 : d.accept("v2") ? 2 : 1;
  if (instruction.count * type.bits > 128)
    reject("a vector has at most 128 bits");
  return instruction;
}

void takeAddress(Decoder &d, Instruction &instruction) {
  instruction.immediate = d.peek().offset;
  instruction.operands[kBase] = d.address(d.operand());
}

int64_t takeParameterOffset(Decoder &d, unsigned length) {
  const Operand &address = d.operand();
  const KernelBuilder::Variable *parameter =
      address.kind == Operand::Address ? d.builder.findVariable(address.elements[0].text) : nullptr;
  if (!parameter || parameter->space != Space::Param)
    reject("expected the address of a parameter");
  if (length > parameter->bytes ||
      static_cast<uint64_t>(address.offset) > parameter->bytes - length)
    reject("out of bounds: {} bytes at offset {} of a parameter of {} bytes", length,
           address.offset, parameter->bytes);
  checkAlignment(parameter->address + address.offset, length);
  return static_cast<int64_t>(parameter->address) + address.offset;
}

void decodeLd(Decoder &d) {
  Type type = d.type();
  Instruction instruction = startAccess(d, type);
  bool isNonCoherent = instruction.space == Space::Global && d.accept("nc");
  withType<int8_t, int16_t, uint8_t, uint16_t, uint32_t, uint64_t>(type, [&]<typename T>(T) {
    instruction.execute = instruction.space == Space::Param ? loadParameter<T>
                          : isNonCoherent                   ? load<T, Access::NonCoherentRead>
                                                            : load<T, Access::Read>;
  });
  size_t count = instruction.count;
  for (size_t index = 0; const Operand &element : d.vector(count))
    instruction.operands[index++] = d.destination(element, type.bits, type.kind == Type::Signed);
  if (instruction.space == Space::Param)
    instruction.immediate = takeParameterOffset(d, count * type.bits / 8);
  else
    takeAddress(d, instruction);
  d.emit(instruction);
}

void decodeSt(Decoder &d) {
  Type type = d.type();
  Instruction instruction = startAccess(d, type);
  if (instruction.space == Space::Param)
    reject("a kernel's parameters cannot be written");
  withType<uint8_t, uint16_t, uint32_t, uint64_t>(
      type, [&]<typename T>(T) { instruction.execute = store<T>; });
  takeAddress(d, instruction);
  for (size_t index = 0; const Operand &element : d.vector(instruction.count))
    instruction.operands[index++] = d.source(element, type.bits);
  d.emit(instruction);
}

} // namespace

void addMoves(InstructionSet &set) {
  set.anyType["mov"] = decodeMov;
  set.anyType["ld"] = decodeLd;
  set.anyType["st"] = decodeSt;
}

} // namespace weft::standin
