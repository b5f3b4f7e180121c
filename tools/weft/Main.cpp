#include "editor/lsp/Server.h"
#include "lowering/Tune/Workload.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Machine.h"
#include "runtime/support/Messages.h"
#include "tools/weft/AutoschedulerFlags.h"
#include "tools/weft/CrashGuard.h"
#include "tools/weft/Driver.h"
#include "tools/weft/Examples.h"
#include "tools/weft/Export.h"
#include "tools/weft/FormatFiles.h"
#include "tools/weft/Import.h"
#include "tools/weft/Installation.h"
#include "tools/weft/Meter.h"
#include "tools/weft/NamedWeights.h"
#include "tools/weft/NewProject.h"
#include "tools/weft/PassFlags.h"
#include "tools/weft/Report.h"
#include "tools/weft/Schedules.h"
#include "tools/weft/ShippedModels.h"
#include "tools/weft/Storage.h"
#include "tools/weft/TargetFlags.h"
#include "tools/weft/adapters/Merge.h"
#include "tools/weft/quantize/Quantize.h"

#include <CLI/CLI.hpp>
#include <unistd.h>

namespace weft::tools {
namespace {

template <typename Enum>
CLI::Option *addChoice(CLI::App &command, const std::string &flag, std::optional<Enum> &choice,
                       const std::vector<std::string> &names, const std::string &help) {
  auto choose = [&choice, names](const std::string &name) {
    choice = static_cast<Enum>(std::ranges::find(names, name) - names.begin());
  };
  return command.add_option_function<std::string>(flag, choose, help)->check(CLI::IsMember(names));
}

class CommandLine {
public:
  CommandLine() {
    registerPasses();
    request.source.libraryFolder = standardLibrary();
    request.build.cacheFolder = defaultCacheFolder();
    request.build.jobs = runtime::availableThreads();
    app.set_version_flag("--version", std::string("weft ") + version());
    app.require_subcommand(0, 1);
    app.footer(examplesOf(app.get_name()));

    addAction("new", "Start a folder with a small model and its data",
              [this] { return newProject(request.output); })
        .add_option("FOLDER", request.output, "A new or an empty one")
        ->required();

    addCommand("check", "Report the faults in a model", [this] { return check(request); });

    CLI::App &builder = addCommand("build", "Compile a model into a program", [this] {
      if (request.output.empty() && !request.emit)
        runtime::fail<runtime::UsageError>("build needs -o OUT, or --emit STAGE");
      if (std::string given = withRevision(request.source.path), weights = followWeights();
          request.isStatic && !request.emit && request.weights.empty())
        request.weights = weights;
      else if (!weights.empty() && weights != given && !request.isStatic)
        runtime::notice("give the program --weights {}", weights);
      if (request.source.configFolder.empty() && !request.weights.empty() &&
          exists(Path(request.weights) / "config.json"))
        request.source.configFolder = request.weights;
      return build(withTarget());
    });
    addBuildFlags(builder);
    builder.add_option("-o,--output", request.output, "The program, or the file for --emit");
    addLibraryFlags(builder);
    addHubFlags(builder);
    addEmitFlags(builder);

    addScheduleFlags(addCommand("schedule", "Print the chosen schedule, as --schedule reads it",
                                [this] { return printSchedule(withTarget(), scheduleFlags); }));

    addAction("templates", "Print the templates of the default schedule, to copy and change",
              printTemplates);

    addTuneFlags(addCommand("tune", "Search for a faster schedule",
                            [this] { return tuneSchedule(withTarget(), tuneFlags); }));

    addConversions();

    addReportFlags(addCommand("report", "Time a model, and show its kernels on an HTML page",
                              [this] { return writeReport(withTarget(), baseline); }));

    addModelArguments(addCommand("run", "Build a model, through the cache, and run it", [this] {
      // Help needs no build.
      bool asksForHelp = request.arguments.empty() || request.arguments.back() == "--help";
      return followWeightsToRun() && asksForHelp ? interpret(request) : run(withTarget());
    }));
    addModelArguments(
        addCommand("interpret", "Run a model on the float64 reference interpreter", [this] {
          followWeightsToRun();
          return interpret(request);
        }));

    addFormatFlags(addAction("fmt", "Lay out models and schedules in the standard way",
                             [this] { return formatFiles(formatFlags); }));
    addAction("lsp", "Serve an editor, on standard input and output",
              [] { return editor::serveLanguage(standardLibrary(), version()); });
  }

  int execute(int argc, char **argv) {
    // What follows `--` belongs to the model.
    char **end = std::find(argv, argv + argc, std::string_view("--"));
    request.arguments.assign(std::min(end + 1, argv + argc), argv + argc);
    try {
      app.parse(static_cast<int>(end - argv), argv);
    } catch (const CLI::Success &help) {
      return app.exit(help);
    } catch (const CLI::ParseError &error) {
      runtime::fail<runtime::UsageError>("{}; see --help", error.what());
    }
    if (!action)
      runtime::fail<runtime::UsageError>("a command is required; see --help");
    if (request.findsNan && !app.got_subcommand("run") && !app.got_subcommand("build"))
      runtime::fail<runtime::UsageError>(
          "--find-nan checks a compiled program; use it with 'weft run' or 'weft build'");
    request.extraPasses = loadExtraPasses(passFlags);
    return action();
  }

private:
  CLI::App &addAction(const std::string &name, const std::string &help,
                      const std::function<int()> &body) {
    CLI::App &command = *app.add_subcommand(name, help);
    command.footer(examplesOf(name));
    command.callback([this, body] { action = body; });
    return command;
  }

  void addConversions() {
    CLI::App &importer =
        addCommand("import", "Convert a Hugging Face checkpoint into a weights folder", [this] {
          takeSoleArgument(checkpoint, "CHECKPOINT");
          return importCheckpoint({request.source, withRevision(checkpoint), request.output, "",
                                   base, python, request.build.cacheFolder});
        });
    importer.add_option("CHECKPOINT", checkpoint, "A folder, or a name on the hub");
    importer.add_option("-o,--output", request.output, "The folder to make")->required();
    importer.add_option("--base", base, "For an adapter: its weights, if not those that it names")
        ->type_name("DIR|CHECKPOINT");
    addHubFlags(importer);
    addCacheFlag(importer);

    CLI::App &exporter =
        addCommand("export", "Convert a weights folder into a Hugging Face folder", [this] {
          takeWeights(checkpoint);
          return exportCheckpoint(request.source, checkpoint, request.output);
        });
    exporter.remove_option(exporter.get_option("--config"));
    exporter.add_option("DIR", checkpoint, "A run's --out, or an import");
    exporter.add_option("-o,--output", request.output, "The folder to make")->required();

    addQuantizeFlags(addCommand("quantize", "Store a folder's weights in 16, 8 or 4 bits", [this] {
      takeWeights(quantizeFlags.input.weights);
      targetFlags.multipliesBytes = true;
      withTarget();
      // It has meters of its own.
      request.build.progress = nullptr;
      return quantizeWeights(request, quantizeFlags);
    }));

    CLI::App &merger = addAction("merge", "Add an adapter into its weights", [this] {
      return mergeAdapter(checkpoint,
                          base.empty() ? "" : weightsFor(base, request.build.cacheFolder, python),
                          request.output);
    });
    merger.add_option("DIR", checkpoint, "The adapter's run or import")->required();
    merger.add_option("-o,--output", request.output, "The folder to make")->required();
    merger.add_option("--base", base, "Weights to add it to, in place of a quantised base")
        ->type_name("DIR|CHECKPOINT");
    addCacheFlag(merger);
  }

  /// The model's file may be left out before `second`.
  void takeSoleArgument(std::string &second, const char *name) {
    if (second.empty() &&
        (request.source.path.ends_with(".weft") || is_regular_file(Path(request.source.path))))
      runtime::fail<runtime::UsageError>("{} is required; see --help", name);
    if (second.empty())
      second = std::exchange(request.source.path, "");
  }

  void takeWeights(std::string &folder) {
    takeSoleArgument(folder, "DIR");
    if (!request.source.path.empty())
      return;
    folder = weightsFor(withRevision(folder), request.build.cacheFolder, python);
    request.source.path = shippedModelOf(folder);
  }

  std::string withRevision(const std::string &name) const {
    return revision.empty() ? name : name + "@" + revision;
  }

  /// Returns the folder of the weights that stand in for the model's file, if any do.
  std::string followWeights() {
    if (!namesWeights(request.source.path)) {
      if (!revision.empty())
        runtime::fail<runtime::UsageError>("--revision is for a name on the hub");
      return "";
    }
    request.source.path = withRevision(request.source.path);
    request.build.progress = meterOfKernels();
    return takeModelFromWeights(request, python);
  }

  bool followWeightsToRun() {
    std::string weights = followWeights();
    if (!weights.empty())
      implyWeights(request, weights);
    return !weights.empty();
  }

  void addHubFlags(CLI::App &command) {
    command.add_option("--revision", revision, "A branch, a tag or a commit of a name on the hub")
        ->type_name("NAME");
    command.add_option("--python", python, "Runs the hub's client, Jinja and PyTorch's loader")
        ->capture_default_str();
  }

  void addAdapterFlags(CLI::App &command) {
    frontend::AdapterOptions &adapter = request.source.adapter;
    auto addNames = [&](const char *flag, std::vector<std::string> &names, const char *help) {
      command.add_option(flag, names, help)
          ->type_name("NAME,...")
          ->delimiter(',')
          ->allow_extra_args(false);
    };
    addNames("--lora", adapter.patterns, "Put LoRA on these matrices, and freeze the model");
    addNames("--lora-also", adapter.also, "Parameters that learn as a whole beside it");
    command.add_option("--lora-rank", adapter.rank, "Its rank (default: 8)")
        ->type_name("N")
        ->check(CLI::Range(1, INT16_MAX));
    command.add_option("--lora-alpha", adapter.alpha, "Its alpha (default: twice the rank)")
        ->type_name("X")
        ->check(CLI::PositiveNumber);
  }

  /// Says what becomes of the arguments after `--`.
  static void explainRest(CLI::App &command, const std::string &text) {
    command.footer("Arguments after -- " + text + "\n\n" + examplesOf(command.get_name()));
  }

  /// A command that reads a model.
  CLI::App &addCommand(const std::string &name, const std::string &help,
                       const std::function<int()> &body) {
    CLI::App &command = addAction(name, help, body);
    bool mayOmitFile = name == "import" || name == "export" || name == "quantize",
         takesWeights = name == "build" || name == "run" || name == "interpret";
    command
        .add_option("FILE", request.source.path,
                    mayOmitFile    ? "The model; may be left out if one that comes with Weft fits"
                    : takesWeights ? "The model, a weights folder, or a checkpoint's folder or name"
                                   : "The model")
        ->required();
    command.add_option("-D,--define", request.source.defines, "Override a constant or a size")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    command
        .add_option("--config", request.source.configFolder, "Take settings from a weights folder")
        ->type_name("DIR");
    command
        .add_option("--encoding", request.source.encoding, "The source's encoding, if not UTF-8")
        ->type_name("NAME");
    return command;
  }

  void addFormatFlags(CLI::App &command) {
    command.add_option("FILE", formatFlags.paths, "Changed in place; - is standard input")
        ->required();
    command.add_flag("--check", formatFlags.onlyChecks,
                     "Only name the files that would change, and fail if there are any");
    command.add_option("--encoding", formatFlags.encoding, "Their encoding, if not UTF-8")
        ->type_name("NAME");
  }

  void addBuildFlags(CLI::App &command) {
    std::vector<std::string> cpus(runtime::kCpuNames.begin(), runtime::kCpuNames.end());
    addChoice(command, "--schedule-for", targetFlags.scheduleFor, cpus,
              "Size tiles for another CPU than --cpu, to test its schedules here");
    cpus.emplace_back(kPortable);
    command
        .add_option("--cpu", targetFlags.cpus,
                    "The instructions to use (default: this machine's best). Given several, the "
                    "program picks one as it starts")
        ->check(CLI::IsMember(cpus))
        ->delimiter(',')
        ->allow_extra_args(false);
    addChoice(command, "--precision", targetFlags.precision,
              {nameOf(Precision::F32), nameOf(Precision::Bf16), nameOf(Precision::Tf32)},
              "What matmuls multiply (default: f32)");
    command
        .add_option("--kv-cache", request.kvCache,
                    "How memories are stored (default: f32, or f16 beside quantised weights)")
        ->check(CLI::IsMember({"f32", "f16", "bf16"}));
    command.add_flag("--emulate-bf16", targetFlags.emulatesBf16,
                     "Round as bf16 does on a CPU without its instructions");
    CLI::Option *schedule =
        command.add_option("--schedule", request.schedule, "How kernels run, where not by default")
            ->type_name("FILE");
    command
        .add_flag("--lenient", request.lenient,
                  "Drop what does not fit of the schedule, and list it")
        ->needs(schedule);
    command.add_option("--templates", request.templates, "Replaces some of 'weft templates'")
        ->type_name("FILE");
    command
        .add_option("--memory-budget", request.memoryBudget,
                    "Recompute in the backward pass, to keep this share of the activations")
        ->type_name("SHARE")
        ->check(CLI::Range(0.01, 1.0));
    command.add_option("--only", request.source.only, "Leave out all other entries and tasks")
        ->type_name("NAME,...")
        ->delimiter(',')
        ->allow_extra_args(false);
    addChoice(command, "--target", targetFlags.backend,
              {nameOf(Backend::Cpu), nameOf(Backend::Cuda), nameOf(Backend::OpenCl)},
              "Where kernels run (default: cpu)");
    command.add_flag("--no-cublas", targetFlags.withoutLibrary,
                     "On CUDA, generate the large matmuls too, and need only the driver");
    command.add_flag("--find-nan", request.findsNan,
                     "Run slowly, and name the source line that first gives a NaN or an infinity");
    addCacheFlag(command);
    addAdapterFlags(command);
    addAutoschedulerFlags(command);
    addPassFlags(command);
  }

  void addCacheFlag(CLI::App &command) {
    command.add_option("--cache", request.build.cacheFolder, "The build cache")
        ->type_name("DIR")
        ->capture_default_str();
    command
        .add_option("--cache-limit", request.build.cacheMib,
                    "Evict its least recently used kernels and programs beyond this size")
        ->type_name("MIB")
        ->envname("WEFT_CACHE_LIMIT")
        ->capture_default_str();
  }

  void addQuantizeFlags(CLI::App &command) {
    runtime::CommonOptions &input = quantizeFlags.input;
    command.remove_option(command.get_option("--config"));
    command.add_option("DIR", input.weights, "A run's --out, or an import");
    addHubFlags(command);
    command.add_option("--to", quantizeFlags.to, "How matmuls' weights and tables are stored")
        ->check(CLI::IsMember({"bf16", "int8", "int4"}))
        ->required();
    command.add_option("-o,--output", request.output, "The folder to make")->required();
    command
        .add_option("--keep", quantizeFlags.kept,
                    "Leave these parameters as they are, or store them as f32, bf16 or int8")
        ->type_name("PATTERN[=TYPE]")
        ->allow_extra_args(false);
    command.add_flag("--no-calibration", quantizeFlags.skipsCalibration,
                     "Round the weights without running the model: quicker, and less accurate");
    CLI::Option *data =
        command
            .add_option("--data", input.data,
                        "Calibrate on this, not on random inputs, and report the loss on it")
            ->type_name("FILE...");
    auto addForData = [&](const char *flag, const char *value, auto &target, const char *help) {
      return command.add_option(flag, target, help)->type_name(value)->needs(data);
    };
    addForData("--for", "NAME", input.name, "The task or the entry that reads the data");
    addForData("--steps", "N", quantizeFlags.steps, "Read at most this many batches of it")
        ->check(CLI::PositiveNumber);
    addForData("--batch", "N", input.batch, "Examples in a batch (default: the task's, or 4)")
        ->check(CLI::PositiveNumber);
    addForData("--tokenizer", "FILE", input.tokenizer, "If the weights have none");
    addForData("--data-encoding", "NAME", input.encoding, "The data's encoding, if not UTF-8");
    addForData("--text", "COLUMN", input.columns.text, "A table's column of text");
    addForData("--pair", "COLUMN", input.columns.pair, "Its column of second texts");
    addForData("--label", "COLUMN", input.columns.label, "Its column of labels or ratings");
    command.add_option("--threads", request.build.jobs, "Threads to use (default: all)")
        ->type_name("N")
        ->check(CLI::Range(1, runtime::kMaxThreads));
    addCacheFlag(command);
  }

  void addPassFlags(CLI::App &command) {
    CLI::Option *pipelines =
        command
            .add_option("--pass-after", passFlags.pipelines,
                        "Run more passes after ir, prepared, kernels or one of --emit passes")
            ->type_name("POINT=PIPELINE")
            ->allow_extra_args(false);
    command
        .add_option("--load-pass-plugin", passFlags.plugins, "An MLIR plug-in that has such passes")
        ->type_name("FILE")
        ->allow_extra_args(false)
        ->needs(pipelines);
  }

  void addAutoschedulerFlags(CLI::App &command) {
    CLI::Option *name =
        command
            .add_option("--autoscheduler", autoscheduler.name, "Let Halide schedule the kernels")
            ->excludes("--schedule")
            ->check(CLI::IsMember(
                std::vector<std::string>(kAutoschedulers.begin(), kAutoschedulers.end())));
    command.add_option("--autoscheduler-param", autoscheduler.parameters, "A setting of its own")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false)
        ->needs(name);
    command.add_option("--autoscheduler-limit", autoscheduler.seconds, "CPU time for each kernel")
        ->type_name("SECONDS")
        ->check(CLI::PositiveNumber)
        ->capture_default_str()
        ->needs(name);
    command.add_option("--estimate", autoscheduler.estimates, "A size for it to schedule for")
        ->type_name("DIM=N,...")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->needs(name);
  }

  void addCommentaryFlags(CLI::App &command) {
    command.add_flag("--remarks", request.remarks, "Say why each fusion was missed");
    command.add_flag("--timing", request.timing, "Show where the time of compilation went");
  }

  void addReportFlags(CLI::App &command) {
    addBuildFlags(command);
    command.add_option("-o,--output", request.output, "The page to write")->required();
    command.add_option("--baseline", baseline, "The schedule to compare with, if not the default")
        ->type_name("FILE");
    explainRest(command, "say which step to time, as they do for a program's bench");
  }

  void addLibraryFlags(CLI::App &command) {
    CLI::Option *library = command.add_flag(
        "--library", request.library, "Make a library, .so or .a as -o says, and its C header");
    command.add_flag("--backward", request.backward, "Give its entries backward passes")
        ->needs(library);
    command.add_flag("--static", request.isStatic, "Make one file that needs no library")
        ->excludes(library);
  }

  void addEmitFlags(CLI::App &command) {
    addCommentaryFlags(command);
    auto choose = [this](const std::string &name) {
      request.emit = Emission::parse(name);
      if (!request.emit)
        throw CLI::ValidationError("--emit", name + " not in {" + Emission::stageNames() +
                                                 "}, and not a pass");
      // Printed IR may be edited, and they would no longer describe it.
      request.source.fingerprints = request.emit->stage == Stage::Linalg;
      request.source.lists = request.emit->stage == Stage::Source;
    };
    command
        .add_option_function<std::string>("--emit", choose,
                                          "Print one stage and stop: " + Emission::stageNames() +
                                              ", or the IR after a pass")
        ->type_name("STAGE");
    command.add_option("--weights", request.weights, "For --static or --emit linalg to hold")
        ->type_name("DIR");
    command.add_option("--kernel", request.kernels, "Print only this stage, line or kernel")
        ->type_name("WHICH")
        ->allow_extra_args(false);
  }

  void addScheduleFlags(CLI::App &command) {
    addBuildFlags(command);
    command.add_option("-o,--output", request.output, "The file to write (default: print it)");
    command.add_option("--in", scheduleFlags.functions, "Only these functions")
        ->type_name("FUNCTION,...")
        ->delimiter(',')
        ->allow_extra_args(false);
    CLI::Option *naive =
        command.add_flag("--naive", scheduleFlags.naive, "One thread, and no tiles or epilogues");
    CLI::Option *random =
        command.add_option("--random", scheduleFlags.seed, "Make random legal changes")
            ->type_name("SEED")
            ->excludes(naive);
    command.add_option("--changes", scheduleFlags.changes, "How many kernels --random changes")
        ->check(CLI::PositiveNumber)
        ->capture_default_str()
        ->needs(random);
    command
        .add_flag("--choices", scheduleFlags.choices, "List each kernel's choices as JSON Lines")
        ->excludes(naive, random);
    command
        .add_flag("--session", scheduleFlags.session,
                  "Check and cost the schedules on standard input, as JSON Lines")
        ->excludes("--naive", "--random", "--choices", "--output", "--schedule", "--in");
    explainRest(command, "say which step --session costs, as they do for a program's bench");
  }

  void addTuneFlags(CLI::App &command) {
    addBuildFlags(command);
    command.add_option("-o,--output", request.output, "The schedule to write")->required();
    command.add_option("--budget", tuneFlags.budget, "For the whole search")
        ->type_name("SECONDS")
        ->check(CLI::PositiveNumber)
        ->required();
    command.add_option("--limit", tuneFlags.limit, "For building or running one candidate")
        ->type_name("SECONDS")
        ->check(CLI::PositiveNumber)
        ->capture_default_str();
    command.add_option("--log", tuneFlags.log, "Every trial (default: the output, with .jsonl)")
        ->type_name("FILE");
    command.add_option("--seed", tuneFlags.seed, "Seeds the search")->capture_default_str();
    command.add_option("--check-size", tuneFlags.checkSize, "The length of interpreted examples")
        ->check(CLI::PositiveNumber)
        ->capture_default_str();
    command.add_flag(
        "--ask-costs", tuneFlags.asksCosts,
        "Print each candidate as a line of JSON, and read its cost from standard input");
    explainRest(command, "say which step to tune, as they do for a program's bench");
  }

  void addModelArguments(CLI::App &command) {
    addBuildFlags(command);
    addCommentaryFlags(command);
    addHubFlags(command);
    explainRest(command, "go to the model: weft " + command.get_name() + " FILE -- --help");
  }

  const Request &withTarget() {
    request.build.cacheFolder = writableCacheFolder(request.build.cacheFolder);
    if (isatty(STDERR_FILENO) && (app.got_subcommand("build") || app.got_subcommand("run")))
      request.build.progress = meterOfKernels();
    targetFlags.multipliesBytes |= hasQuantizedConfig(request);
    request.build.targets = chooseTargets(targetFlags);
    request.build.toolchain = toolchainFor(request.build.targets.front(), request.isStatic);
    request.build.autoscheduler = chooseAutoscheduler(autoscheduler, request.build.targets.front());
    return request;
  }

  CLI::App app{"Weft compiles a model into a native program that trains and runs it.", "weft"};
  Request request;
  std::string base, baseline, checkpoint, revision, python = defaultPython();
  TargetFlags targetFlags;
  AutoschedulerFlags autoscheduler;
  PassFlags passFlags;
  ScheduleFlags scheduleFlags;
  TuneFlags tuneFlags;
  FormatFlags formatFlags;
  QuantizeFlags quantizeFlags;
  std::function<int()> action;
};

} // namespace
} // namespace weft::tools

int main(int argc, char **argv) {
  using namespace weft;
  using runtime::Failure, runtime::kUserFault, runtime::kWrongUsage;
  if (argc > 0 && std::string_view(argv[0]) == kLinkerName)
    return runLinker({argv, argv + argc});
  try {
    return tools::CommandLine().execute(argc, argv);
  } catch (const frontend::DefineError &error) {
    return Failure{kWrongUsage, error.what()}.report();
  } catch (const runtime::UsageError &error) {
    return Failure{kWrongUsage, error.what()}.report();
  } catch (const tune::BadWorkload &error) {
    return Failure{kWrongUsage, error.what()}.report();
  } catch (const NothingToPrint &error) {
    return Failure{kWrongUsage, error.what()}.report();
  } catch (const CompilerFault &error) {
    std::string message = error.what();
    return Failure{kUserFault, message + "; " + tools::causeOfFaults()}.report();
  } catch (const std::filesystem::filesystem_error &) {
    return runtime::currentFailure().report();
  } catch (const std::exception &error) {
    return Failure{kUserFault, error.what()}.report();
  }
}
