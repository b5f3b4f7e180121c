#ifndef WEFT_HOST_PORTS_TD
#define WEFT_HOST_PORTS_TD

// By itself, since TableGen writes the code of every enumeration that it has seen.

include "mlir/IR/EnumAttr.td"

def Host_Port : I32EnumAttr<"Port", "which of a call's lists a buffer is in", [
    I32EnumAttrCase<"Input", 0, "input">, I32EnumAttrCase<"Output", 1, "output">,
    I32EnumAttrCase<"Load", 2, "load">, I32EnumAttrCase<"Store", 3, "store">]> {
  let cppNamespace = "::weft::host";
}

def Host_View : I32EnumAttr<"View", "which part of a buffer a step of a loop uses", [
    I32EnumAttrCase<"Before", 0, "before">, I32EnumAttrCase<"After", 1, "after">,
    I32EnumAttrCase<"Last", 2, "last">, I32EnumAttrCase<"Row", 3, "row">]> {
  let cppNamespace = "::weft::host";
}

#endif
