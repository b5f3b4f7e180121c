#include "runtime/native/LinkedModel.h"

int main(int argc, char **argv) { return weft::runtime::runLinkedModel(argc, argv); }
