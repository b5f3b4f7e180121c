#ifndef WEFT_SCHEDULE_ATTRS_TD
#define WEFT_SCHEDULE_ATTRS_TD

include "dialect/IR/WeftBase.td"

// Attributes.cpp checks their values where they stand on an op, since a directive that is refused
// holds wrong ones for a moment.

class Weft_StructAttr<string name, string keyword> : AttrDef<Weft_Dialect, name> {
  let mnemonic = keyword;
  let assemblyFormat = "`<` struct(params) `>`";
}

class Weft_Count<int absent = 0> : DefaultValuedParameter<"int64_t", !cast<string>(absent)>;
def Weft_Flag : DefaultValuedParameter<"bool", "false">;
def Weft_Word : StringRefParameter<"a name", "\"\"">;

def Weft_OptionalDim : OptionalParameter<"DimAttr"> {
  let parser = "parseBareDim($_parser)";
  let printer = "printDim($_printer, $_self)";
}

/// In square brackets.
class Weft_List<string element> : AttrOrTypeParameter<"::llvm::ArrayRef<" # element # ">", ""> {
  let allocator = "$_dst = $_allocator.copyInto($_self);";
  let cppStorageType = "::llvm::SmallVector<" # element # ">";
  let comparator = cppType # "($_lhs) == " # cppType # "($_rhs)";
  let defaultValue = cppStorageType # "()";
  let parser = "parseList<" # element # ">($_parser)";
  let printer = "printList($_printer, $_self)";
}

class Weft_Choice<string name, string summary, list<string> cases, list<string> keywords>
    : I32Enum<name, summary, !foreach(i, !range(cases), I32EnumCase<cases[i], i, keywords[i]>)> {
  let cppNamespace = "::weft";
}

class Weft_HintOf<string name> : DefaultValuedParameter<name, name # "::Auto">;

// A schedule as its file states it.

def Weft_ArgAttr : Weft_StructAttr<"Arg", "arg"> {
  let summary = "An argument of a directive: `seq`, `seq: 6` or `6`";
  let parameters = (ins Weft_Word:$word, OptionalParameter<"std::optional<int64_t>">:$number);
}

def Weft_DirectiveAttr : Weft_StructAttr<"Directive", "directive"> {
  let summary = "A directive of a rule, and its place in the schedule's file";
  let parameters = (ins StringRefParameter<>:$name, Weft_List<"ArgAttr">:$args,
                        OptionalParameter<"mlir::LocationAttr">:$at);
}

def Weft_RuleAttr : Weft_StructAttr<"Rule", "rule"> {
  let summary = "A rule of a schedule: where it holds, what it selects, and its directives";
  let parameters = (ins Weft_List<"mlir::StringAttr">:$targets,
                        Weft_List<"mlir::StringAttr">:$functions, StringRefParameter<>:$stage,
                        Weft_Word:$kind, OptionalParameter<"mlir::ArrayAttr">:$dims,
                        Weft_Count<>:$ordinal, Weft_Count<>:$variant,
                        Weft_List<"DirectiveAttr">:$directives,
                        Weft_List<"DirectiveAttr">:$conditions, Weft_Flag:$lenient,
                        Weft_Flag:$dated,
                        OptionalParameter<"mlir::LocationAttr">:$at);
}

// What it asks of one op, ahead of packing and fusion.

def Weft_KeepHint : Weft_Choice<"KeepHint", "how readers in other kernels get a tensor",
    ["Auto", "Store", "Recompute"], ["auto", "store", "recompute"]>;
def Weft_FuseHint : Weft_Choice<"FuseHint", "what joins a matmul in its kernel",
    ["Auto", "Maps", "Rows", "Input"], ["auto", "maps", "rows", "input"]>;
def Weft_PackHint : Weft_Choice<"PackHint", "when a matmul's RHS is packed",
    ["Auto", "Ahead", "Tile"], ["auto", "ahead", "tile"]>;
def Weft_PlaceHint : Weft_Choice<"PlaceHint", "how a kernel keeps a tensor of its own",
    ["Auto", "Scratch", "Inline"], ["auto", "scratch", "inline"]>;

def Weft_HintsAttr : Weft_StructAttr<"Hints", "hints"> {
  let summary = "The fields of `Hints`, in dialect/Fusion/Hints.h";
  let parameters = (ins Weft_HintOf<"KeepHint">:$keep, Weft_HintOf<"FuseHint">:$fuse,
                        Weft_HintOf<"PackHint">:$pack, Weft_Count<>:$panel, Weft_Flag:$layout,
                        Weft_HintOf<"PlaceHint">:$place, Weft_Flag:$all_keys, Weft_Flag:$again);
}

// How a kernel runs.

def Weft_TileAttr : AttrDef<Weft_Dialect, "Tile"> {
  let mnemonic = "tile";
  let summary = "The size of a tile along one dimension";
  let parameters = (ins "DimAttr":$dim, "int64_t":$size);
  let assemblyFormat = "`<` custom<Dim>($dim) `` `:` $size `>`";
}

def Weft_TilingAttr : Weft_StructAttr<"Tiling", "tiling"> {
  let summary = "The fields of `Schedule`, in lowering/Schedule/Schedule.h";
  let parameters = (ins Weft_List<"TileAttr">:$tiles, Weft_Count<1>:$parts, Weft_OptionalDim:$band,
                        Weft_List<"DimAttr">:$in_order, Weft_Count<>:$lanes,
                        Weft_Count<>:$prefetch, Weft_List<"TileAttr">:$outer);
}

def Weft_RegisterTileAttr : Weft_StructAttr<"RegisterTile", "register_tile"> {
  let summary = "The fields of `RegisterTile`, in lowering/Schedule/Schedule.h";
  let parameters = (ins "int64_t":$rows, "int64_t":$columns, Weft_OptionalDim:$row,
                        Weft_Flag:$by_panels, Weft_Count<>:$one_row_panels, Weft_Count<1>:$streams,
                        Weft_Count<4>:$unroll, Weft_Count<>:$stretch, Weft_Count<>:$terms);
}

def Weft_ListingKind : Weft_Choice<"ListingKind", "what decides the positions that a tile visits",
    ["Range", "Blocks", "Groups", "Scattered", "Touched"],
    ["range", "blocks", "groups", "scattered", "touched"]>;

def Weft_ListingAttr : Weft_StructAttr<"Listing", "listing"> {
  let summary = "The fields of `Listing`, in lowering/Schedule/Listing.h";
  let parameters = (ins DefaultValuedParameter<"ListingKind", "ListingKind::Range">:$kind,
                        "int64_t":$input, Weft_OptionalDim:$by, Weft_OptionalDim:$along,
                        Weft_Count<1>:$unit);
}

def Weft_BlockAttr : Weft_StructAttr<"Block", "block"> {
  let summary = "The fields of `BlockSchedule`, in lowering/Schedule/BlockSchedule.h";
  let parameters = (ins "int64_t":$threads, Weft_Count<1>:$in_flight, Weft_Count<1>:$owners,
                        Weft_Count<>:$key_block, Weft_OptionalDim:$rows,
                        Weft_OptionalDim:$streamed);
}

#endif
