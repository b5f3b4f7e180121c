weft_tablegen(WeftHostGenerated HostOps.td
  HostDialect.h.inc "-gen-dialect-decls -dialect=host"
  HostDialect.cpp.inc "-gen-dialect-defs -dialect=host"
  HostTypes.h.inc "-gen-typedef-decls -typedefs-dialect=host"
  HostTypes.cpp.inc "-gen-typedef-defs -typedefs-dialect=host"
  HostOps.h.inc -gen-op-decls
  HostOps.cpp.inc -gen-op-defs)
weft_tablegen(WeftHostPortsGenerated Ports.td
  HostEnums.h.inc -gen-enum-decls
  HostEnums.cpp.inc -gen-enum-defs)
add_dependencies(WeftHostGenerated WeftHostPortsGenerated)
