#include "lowering/Tune/Runner.h"

#include <unistd.h>

using namespace mlir;
namespace json = llvm::json;

namespace weft::tune {

namespace {

constexpr double kTimedMilliseconds = 1000;
constexpr int kMostSteps = 300, kStepsOfData = 3;
/// Of a tensor's norm. Rounding grows through a model's layers, and differs between schedules.
constexpr double kTolerance = 1e-3, kRoundedTolerance = 0.1;
/// Of the largest norm, for tensors that are zero but for rounding.
constexpr double kFloor = 1e-3;

void expectSuccess(const Finished &finished, const std::string &what) {
  if (finished.kind == Finished::Kind::TimedOut)
    throw Failure("timeout", llvm::formatv("{0} took more than {1:f1} s", what, finished.seconds));
  if (finished.kind == Finished::Kind::Succeeded)
    return;
  StringRef reason = StringRef(finished.errors).trim();
  reason.consume_front("error: ");
  if (finished.status == 2)
    throw BadWorkload(reason.str());
  throw Failure("failed", what + " failed: " +
                              (finished.status < 0 ? strsignal(-finished.status) : reason.str()));
}

json::Object reportOf(const Finished &finished, const std::string &what) {
  expectSuccess(finished, what);
  llvm::Expected<json::Value> report = json::parse(finished.output);
  if (!report)
    throw Failure("failed", what + " gave no report: " + toString(report.takeError()));
  return std::move(*report->getAsObject());
}

std::map<std::string, std::vector<double>> fingerprintIn(const json::Object &report) {
  std::map<std::string, std::vector<double>> tensors;
  json::Path::Root root;
  const json::Value *fingerprint = report.get("fingerprint");
  if (!fingerprint || !fromJSON(*fingerprint, tensors, root))
    throw Failure("wrong", "a result is not finite");
  return tensors;
}

std::vector<std::string> benchArguments(std::vector<std::string> arguments, int warmup = 0,
                                        int steps = 1) {
  arguments.insert(arguments.begin(), "bench");
  arguments.insert(arguments.end(), {"--json", "--fingerprint", "--warmup", std::to_string(warmup),
                                     "--repeat", std::to_string(steps)});
  return arguments;
}

} // namespace

Runner::Runner(ModuleOp source, BuildOptions build, const Workload &workload)
    : source(source), options(std::move(build)), workload(workload),
      steps(workload.readsData ? kStepsOfData : 1) {
  // Nothing evicts the user's cache, and nearly all candidates are never wanted again.
  options.cacheFolder = children.getFolder();
}

json::Object Runner::interpret(const Interpreter &interpreter) const {
  return reportOf(
      children.run(kNoLimit, [&] { return interpreter(benchArguments(workload.small)); }),
      "the interpreter");
}

void Runner::expect(const json::Object &report) { interpreted = fingerprintIn(report); }

json::Object Runner::bench(const Path &program, std::vector<std::string> arguments, double limit,
                           double &seconds) const {
  Finished finished = children.run(limit, [&] {
    std::vector<char *> words = {const_cast<char *>(program.c_str())};
    for (std::string &argument : arguments)
      words.push_back(argument.data());
    words.push_back(nullptr);
    execv(program.c_str(), words.data());
    llvm::errs() << program.string() << ": " << strerror(errno);
    return 1;
  });
  seconds = finished.seconds;
  return reportOf(finished, "the program");
}

void Runner::compare(const Fingerprint &found, const Fingerprint &expected, StringRef whom) const {
  bool rounds = options.targets.front().precision != Precision::F32;
  double largest = 0;
  for (const auto &[name, numbers] : expected)
    largest = std::max(largest, numbers.front());
  for (const auto &[name, numbers] : expected) {
    double squares = 0;
    for (size_t index : llvm::seq<size_t>(1, numbers.size()))
      squares += std::pow(found.at(name)[index] - numbers[index], 2);
    double allowed =
        (rounds ? kRoundedTolerance : kTolerance) * std::max(numbers.front(), kFloor * largest);
    // Asked this way round, what is not a number is wrong.
    if (!(std::sqrt(squares) <= allowed))
      throw Failure("wrong", llvm::formatv("'{0}' is {1:e1} from that of {2}, whose norm is {3:e1}",
                                           name, std::sqrt(squares), whom, numbers.front()));
  }
}

Path Runner::build(const Rules &rules, double limit) {
  Finished finished = children.run(limit, [&] {
    setRules(source, rules);
    llvm::outs() << buildProgram(source, options).string();
    return 0;
  });
  expectSuccess(finished, "the build");
  Path program = finished.output;
  double seconds = 0;
  compare(fingerprintIn(bench(program, benchArguments(workload.small), limit, seconds)),
          interpreted, "the interpreter");
  return program;
}

Measurement Runner::measure(const Path &program, double limit) {
  std::vector<std::string> arguments = benchArguments(workload.arguments, 1, steps);
  arguments.emplace_back("--profile");
  Measurement measurement;
  json::Object report = bench(program, std::move(arguments), limit, measurement.seconds);
  if (atFullSize.empty())
    atFullSize = fingerprintIn(report);
  compare(fingerprintIn(report), atFullSize, "the first program");
  measurement.stepMilliseconds = *report.getNumber("mean_ms");
  for (const json::Value &row : *report.getArray("profile")) {
    // An origin is a name, and then a place in the source.
    StringRef origin = *row.getAsObject()->getString("origin");
    size_t end = origin.find(' ');
    while (end != StringRef::npos && origin[end - 1] == ',')
      end = origin.find(' ', end + 1);
    measurement.kernels[origin.take_front(end).str()] += *row.getAsObject()->getNumber("ms");
  }
  return measurement;
}

void Runner::pace(double stepMilliseconds) {
  if (!workload.readsData)
    steps = static_cast<int>(
        std::clamp<double>(std::ceil(kTimedMilliseconds / stepMilliseconds), 1, kMostSteps));
}

} // namespace weft::tune
