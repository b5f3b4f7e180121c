#include "dialect/IR/WeftOps.h"
#include "dialect/Interpreter/InterpreterEngine.h"
#include "runtime/support/Error.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Parser/Parser.h"

#include <gtest/gtest.h>

namespace weft {
namespace {

constexpr llvm::StringLiteral kModule = R"(
!table = !weft.tensor<f32, [tag=?]>
!tags = !weft.tensor<i32, [batch, seq]>
!rows = !weft.tensor<f32, [batch, seq]>
weft.dim tag=?
weft.dim seq
weft.global parameter @table : !table
func.func @lookup(%tags: !tags) -> (!rows, !tags) {
  %table = weft.load @table : !table
  %squares = weft.contract %table, %table : (!table, !table) -> !table
  weft.store @table, %squares : !table
  %rows = weft.gather %table [tag=?] at %tags : (!table, !tags) -> !rows loc("model.weft":4:7)
  %cubes = weft.contract %rows, %rows, %rows : (!rows, !rows, !rows) -> !rows
  %positions = weft.iota : !tags
  return %cubes, %positions : !rows, !tags
})";

class InterpreterEngineTest : public testing::Test {
public:
  void SetUp() override {
    context.loadDialect<WeftDialect>();
    module = mlir::parseSourceString<mlir::ModuleOp>(kModule, &context);
    ASSERT_TRUE(module);
    engine = makeInterpreterEngine(*module);
    frame.examples = 3;
    frame.sizes = {{2, 2, 2}, {2, 0, 1}};
    frame.inputs = {tags.data()};
    frame.outputs = {cubes.data(), positions.data()};
    frame.loads = frame.stores = {table.data()};
    frame.loadStarts = frame.storeStarts = {{}};
  }

  mlir::MLIRContext context;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::unique_ptr<runtime::Engine> engine;
  runtime::Frame frame;
  std::vector<float> table{0.5, -2}, cubes{0, 0, 0};
  std::vector<int32_t> tags{1, 0, 1}, positions{-1, -1, -1};
};

TEST_F(InterpreterEngineTest, ReadsAndWritesExamplesEndToEnd) {
  engine->run(0, frame);
  EXPECT_EQ(cubes, (std::vector<float>{-8, 0.125, -8}));
  EXPECT_EQ(positions, (std::vector<int32_t>{0, 1, 0}));
  EXPECT_EQ(table, (std::vector<float>{0.25, 4}));
}

TEST_F(InterpreterEngineTest, CountsASharedProductOnceAndABatchedOneForEachExample) {
  EXPECT_EQ(engine->countFlops(0, frame), (2 * 2) + (3 * 3));
}

TEST_F(InterpreterEngineTest, ReportsAPositionOutOfRangeAndStoresNothing) {
  tags.back() = 2;
  try {
    engine->run(0, frame);
    FAIL() << "the call succeeded";
  } catch (const runtime::UserError &error) {
    EXPECT_STREQ(error.what(), "model.weft:4:7: position 2 is outside 'tag', of size 2");
  }
  EXPECT_EQ(table, (std::vector<float>{0.5, -2}));
}

} // namespace
} // namespace weft
