#include "runtime/program/LinkedCommandLine.h"

int main(int argc, char **argv) { return weft::runtime::runLinkedModel(argc, argv); }
