#include "runtime/commands/CommandLine.h"

#include "runtime/commands/Commands.h"
#include "runtime/commands/HelpExamples.h"
#include "runtime/parallel/Launcher.h"
#include "runtime/support/Failure.h"
#include "runtime/support/HeldFiles.h"
#include "runtime/support/Json.h"
#include "runtime/support/Machine.h"
#include "runtime/support/Messages.h"

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <csignal>
#include <malloc.h>

namespace weft::runtime {
namespace {

template <typename Number>
Number parseNumber(const std::string &flag, const std::string &text, Number least, Number most) {
  Number value = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < least || value > most)
    fail<UsageError>("{}: expected a whole number from {} to {}, found '{}'", flag, least, most,
                     text);
  return value;
}

/// The first task that begins with it, or null.
const Task *findTaskOn(const Manifest &manifest, std::string_view stage) {
  auto found = std::ranges::find_if(manifest.tasks, [&](const Task &task) {
    return !task.stages.empty() && task.stages.front().name == stage;
  });
  return found == manifest.tasks.end() ? nullptr : &*found;
}

/// Declares the flags of one command.
class Flags {
public:
  Flags(CLI::App &command, Options &options) : command(command), options(options) {}

  template <typename Target>
  CLI::Option *add(const std::string &flag, const std::string &value, Target &target,
                   const std::string &help) {
    return command.add_option(flag, target, help)->option_text(value);
  }

  template <typename Target, typename Number = int>
  CLI::Option *number(const std::string &flag, Target &target, const std::string &help,
                      Number least = 1, Number most = std::numeric_limits<Number>::max()) {
    auto set = [=, &target](const std::string &text) {
      target = parseNumber(flag, text, least, most);
    };
    return command.add_option_function<std::string>(flag, set, help)->option_text("N");
  }

  void toggle(const std::string &flag, bool &target, const std::string &help) {
    command.add_flag(flag, target, help);
  }

  void name(const std::string &value, const std::string &help) {
    add(value, " ", options.name, help + "; may be left out if there is only one");
  }

  CLI::Option *data(const std::string &flag, std::vector<std::string> &paths,
                    const std::string &help) {
    return add(flag, "FILE...", paths, help);
  }

  CLI::Option *weights(const std::string &help) {
    return add("--weights", "DIR", options.weights, help);
  }
  void batch(const std::string &usual) {
    number("--batch", options.batch, "Examples in a batch (default: " + usual + ")");
  }
  void seed(const std::string &help) { number("--seed", options.seed, help, uint64_t{0}); }
  void json() { toggle("--json", options.json, "Print one JSON object"); }
  void encoding() {
    add("--encoding", "NAME", options.encoding, "The encoding of text that is not UTF-8");
  }
  void columns() {
    add("--text", "COLUMN", options.columns.text, "A table's column of text, by heading or number");
    add("--pair", "COLUMN", options.columns.pair, "Its column of second texts");
    add("--label", "COLUMN", options.columns.label, "Its column of labels or ratings");
    add("--column", "NAME=HEADING", options.columns.renamed,
        "The data's heading for a column that the task names; may be repeated")
        ->allow_extra_args(false);
  }
  void forms() {
    CLI::Option *csv = command.add_flag("--csv", options.csv, "Write CSV")->excludes("--json");
    add("--npy", "NAME", options.npy, "Write this prediction as a NumPy array")
        ->excludes("--json")
        ->excludes(csv);
    toggle("--ids", options.ids,
           "Leave labels and tokens as numbers; a prompt is then the ids of its tokens");
  }
  /// In any other model it would pass for a threshold of labels.
  void thresholdFor(const Manifest &manifest) {
    if (!findTaskOn(manifest, "questions"))
      return;
    add("--threshold", "X", options.threshold,
        "Give no answer to a question whose null score is higher (default: 0)")
        ->check([](const std::string &text) {
          return std::isnan(std::strtod(text.c_str(), nullptr)) ? "expected a number" : "";
        });
  }
  void tokenizer() {
    add("--tokenizer", "FILE", options.tokenizer,
        "A SentencePiece model or a tokenizer.json (default: the one stored with the weights)");
    toggle("--markers", options.markers, "Read text that spells a special token as that token");
  }

  void prompts() {
    add("--prompt", "TEXT", options.prompts, "A text in place of --data; may be repeated")
        ->allow_extra_args(false)
        ->excludes("--data");
    toggle("--quoted", options.quoted, "Each line is a JSON string that holds one text");
  }

  void stops() {
    add("--stop", "TEXT", options.stops, "End a text where this comes; may be repeated")
        ->allow_extra_args(false);
  }

  /// In predicting, a model's own flag replaces one of ours, so that no flag that we add can break
  /// a model. Training keeps its own, since a task's options are often meant for its predictions.
  void optionsOf(const Manifest &manifest, const Task &task, std::initializer_list<int> functions,
                 bool replaces) {
    for (const TaskOption &option : task.options) {
      if (std::ranges::none_of(
              functions, [&](int function) { return takesOption(manifest, function, option); }) &&
          (!replaces || takesOption(manifest, task.update, option)))
        continue;
      CLI::Option *taken = command.get_option_no_throw(option.flag);
      if (taken && !replaces)
        continue;
      if (taken)
        command.remove_option(taken);
      std::string help = describeOption(option);
      auto set = [&given = options.taskFlags, flag = option.flag](const std::string &text) {
        given[flag] = text;
      };
      if (option.element == Element::Bool)
        command.add_flag_function(
            option.flag, [=](int64_t count) { set(count > 0 ? "true" : "false"); }, help);
      else
        command.add_option_function<std::string>(option.flag, set, help)
            ->option_text(option.choices.empty() ? "N" : "NAME");
    }
  }

private:
  CLI::App &command;
  Options &options;
};

void addTrainFlags(Flags &flags, Options &options) {
  flags.name("TASK", "The task to train");
  flags.data("--data", options.data, "Text, or finished examples in .jsonl: files, folders or -")
      ->required();
  flags.add("--out", "DIR", options.out, "Where checkpoints go; the same command resumes from it")
      ->required();
  flags.data("--valid", options.valid, "Held-out data, evaluated at each checkpoint");
  flags.number("--valid-steps", options.validSteps, "Evaluate at most this many batches of it");
  CLI::Option *steps = flags.number("--steps", options.steps, "The length of the run, in steps");
  flags.number("--epochs", options.epochs, "Or in passes over the data (default: the task's)")
      ->excludes(steps);
  flags.batch("the task's");
  flags.number(
      "--accumulate", options.accumulate,
      "Compute each rank's part of a batch in this many micro-batches, to need less memory");
  flags.number("--save-every", options.saveEvery,
               formatted("Steps between checkpoints (default: {})", options.saveEvery));
  flags.number("--rank-timeout", options.rankTimeout,
               formatted("Seconds of silence after which a rank counts as lost (default: {})",
                         options.rankTimeout));
  flags.add("--interface", "NAME", options.interface,
            "The network for ranks, such as ib0 (default: the fastest that connects them)");
  flags.toggle("--alone", options.alone, "Be a run of its own, even if a launcher started several");
  flags.seed("Seeds the parameters, dropout and sampling (default: 0)");
  flags.weights("Start from these parameters");
  flags.tokenizer();
  flags.encoding();
  flags.columns();
}

void addEvalFlags(Flags &flags, Options &options) {
  flags.name("TASK", "The task to evaluate");
  flags.data("--data", options.data, "Held-out data: files, folders or -")->required();
  flags.weights("A run's --out, or an imported folder");
  flags.number("--steps", options.steps, "Evaluate at most this many batches");
  flags.number("--show", options.show, "Print this many passages with the model's guesses", 0);
  flags.json();
  flags.batch("the task's");
  flags.seed("Seeds sampling, and the parameters if there are no --weights");
  flags.tokenizer();
  flags.encoding();
  flags.columns();
}

void addPredictFlags(Flags &flags, Options &options) {
  flags.name("TASK", "The task whose predictions to write");
  flags.weights("A run's --out")->required(options.weights.empty());
  flags.data("--data", options.data, "A sentence a line, or CoNLL-U (default: standard input)");
  flags.prompts();
  flags.seed("Seeds random draws (default: 0)");
  flags.add("--format", "NAME", options.format,
            "text, tokenized, conllu, conll2003 or labelled (default: what each file looks like)");
  flags.toggle("--conllu", options.conllu, "Write CoNLL-U for labels and filled masks too");
  flags.number("--channel", options.channel, "The channel whose heads to take (default: 0)", 0);
  CLI::Option *svg = flags.add("--svg", "FILE", options.svg, "Draw the heads of one sentence");
  flags.number("--sentence", options.sentence, "The one to draw (default: 1)")->needs(svg);
  flags.add("--mask", "WORD", options.mask,
            formatted("How the text spells a word to fill in (default: {})", options.mask));
  flags.batch("the task's");
  flags.toggle("--json", options.json, "Write JSON Lines, with all that is predicted");
  flags.forms();
  flags.tokenizer();
  flags.encoding();
  flags.columns();
}

/// For a task that only predicts, and is a command of its own.
void addTextFlags(Flags &flags, Options &options) {
  flags.weights("A run's --out, or an imported folder");
  flags.data("--data", options.data, "Text (default: standard input)");
  flags.prompts();
  flags.toggle("--json", options.json, "Write JSON Lines");
  flags.forms();
  flags.columns();
  flags.batch("the task's");
  flags.seed("Seeds random draws (default: 0)");
  flags.tokenizer();
  flags.encoding();
}

void addChatFlags(Flags &flags, Options &options) {
  flags.weights("A run's --out, or an imported folder");
  flags.data("--data", options.data, "The user's messages, one a line (default: standard input)");
  flags.prompts();
  flags.add("--system", "TEXT", options.system, "The system's message, in place of the template's")
      ->check([](const std::string &text) {
        return validUtf8Prefix(text) < text.size() ? "is not UTF-8 text" : "";
      });
  flags.toggle("--json", options.json, "Write each answer as a line of JSON");
  flags.seed("Seeds random draws (default: 0)");
  flags.tokenizer();
  flags.encoding();
}

void addTokenizeFlags(Flags &flags, Options &options) {
  flags.data("--data", options.data, "A text a line (default: standard input)");
  flags.weights("A run's --out, or an imported folder");
  flags.tokenizer();
  flags.encoding();
}

void addCallFlags(Flags &flags, Options &options) {
  flags.name("ENTRY", "The entry to call");
  flags.data("--input", options.data, "One object of inputs a line (default: standard input)");
  flags.weights("A run's --out, or an imported folder");
  flags.batch("1");
  flags.toggle("--carry-memory", options.carryMemory,
               "Each line continues the memory of the line one batch before it");
  flags.add("--grad", "FILE", options.grad,
            "Write the gradient of the last batch's mean loss, as safetensors");
  CLI::Option *svg = flags.add("--svg", "FILE", options.svg,
                               "Draw the first example's matrices, such as masks and attention");
  flags.add("--labels", "TEXT", options.labels, "A word for each of their rows and columns")
      ->needs(svg);
  flags.seed("Seeds random draws, and the parameters if there are no --weights");
  flags.encoding();
}

void addBenchFlags(Flags &flags, Options &options) {
  flags.name("NAME", "The entry or task to time");
  flags.add("--size", "DIM=N", options.sizes, "The size of a dimension; may be repeated")
      ->allow_extra_args(false);
  flags.data("--data", options.data, "Real inputs in place of random ones");
  flags.weights("Real parameters in place of fresh ones");
  flags.batch("the task's, or 1");
  flags.number("--warmup", options.warmup,
               formatted("Steps before the timing (default: {})", options.warmup), 0);
  flags.number("--repeat", options.repeat, formatted("Timed steps (default: {})", options.repeat));
  flags.toggle("--profile", options.profile, "Also print where the time goes, kernel by kernel");
  flags.toggle("--fingerprint", options.fingerprint,
               "Add to the JSON a digest of the first step's results");
  flags.json();
  flags.seed("Seeds parameters and inputs (default: 0)");
  flags.tokenizer();
  flags.encoding();
  flags.columns();
}

void addServeFlags(Flags &flags, Options &options) {
  ServeOptions &serving = options.serving;
  auto limit = [&](const char *flag, int &target, const char *help, int least, int most) {
    flags.number(flag, target, formatted("{} (default: {})", help, target), least, most);
  };
  flags.weights("A run's --out, or an imported folder");
  flags.add("--host", "ADDRESS", serving.host, "Where to listen (default: " + serving.host + ")");
  limit("--port", serving.port, "0 takes any that is free", 0, UINT16_MAX);
  flags.add("--key-file", "FILE", serving.keyFile,
            "Holds the key that clients must send (default: that in WEFT_API_KEY, if any)");
  flags.toggle("--no-key", serving.hasNoKey, "Listen beyond loopback, though anyone can then ask");
  flags
      .add("--allow-host", "NAME", serving.allowedHosts,
           "Without a key, a name that clients reach it by; may be repeated")
      ->allow_extra_args(false);
  flags.add("--name", "NAME", serving.model, "What answers call the model");
  limit("--batch", serving.batch, "Texts that are generated at once", 1, 256);
  limit("--max-queue", serving.maxQueue, "Requests that may wait beyond those", 0, 1 << 16);
  limit("--max-connections", serving.maxConnections, "That are open at once", 1, 1 << 16);
  limit("--max-body", serving.maxBodyMib, "MiB in a request", 1, 1024);
  limit("--max-tokens", serving.maxTokens, "Of a text with its answer, or along any input", 2,
        1 << 24);
  limit("--timeout", serving.timeout, "Seconds that a client has to send, or to read", 1, 1 << 20);
  limit("--prefix-cache", serving.prefixCacheMib, "MiB of KV cache that finished prompts keep", 0,
        1 << 20);
  flags.seed("Seeds the parameters, if there are no --weights");
  flags.tokenizer();
}

void addInfoFlags(Flags &flags, Options &) {
  flags.weights("Check these weights, and take learned sizes from them");
  flags.json();
}

struct Command {
  std::string name, summary;
  void (*addFlags)(Flags &, Options &);
  int (*run)(Session &, const Options &);
  /// The task that it is the short form of `predict` for.
  const Task *task = nullptr;
};

std::vector<Command> commandsOf(const Manifest &manifest) {
  std::vector<Command> commands = {
      Command{"train", "Train a task, or resume its run", addTrainFlags, runTrain},
      Command{"eval", "Measure a task's loss and metrics on held-out data", addEvalFlags, runEval},
      Command{"predict", "Write what a task predicts for each record", addPredictFlags, runPredict},
      Command{"tokenize", "Print the tokens of each line of a text", addTokenizeFlags, runTokenize},
      Command{"call", "Run an entry on examples given as JSON Lines", addCallFlags, runCall},
      Command{"bench", "Time an entry, or a task's training step", addBenchFlags, runBench},
      Command{"info", "Describe the model", addInfoFlags, runInfo}};
  for (const Task &task : manifest.tasks)
    if (!task.trains && std::ranges::count(commands, task.name, &Command::name) == 0)
      commands.push_back(
          {task.name, "Short for 'predict " + task.name + "'", addTextFlags, runPredict, &task});
  if (const Task *task = findTaskOn(manifest, "prompts");
      task && std::ranges::count(commands, "chat", &Command::name) == 0)
    commands.push_back({"chat", "Hold a conversation, through '" + task->name + "'", addChatFlags,
                        runPredict, task});
  if (std::ranges::count(commands, "serve", &Command::name) == 0)
    commands.push_back({"serve", "Answer requests over HTTP", addServeFlags, runServe});
  return commands;
}

/// Empty for a CPU's program, and on a machine that has no device.
std::optional<int> deviceOfRank(const Placement &place, const Engine &engine) {
  std::vector<std::string> visible = engine.describeCode().value_or(CodeSummary()).devices;
  if (visible.empty())
    return std::nullopt;
  int index = place.device(static_cast<int>(visible.size()));
  notice("rank {} is using device {}, {}", place.rank, index, visible[index]);
  return index;
}

void addTaskOptions(Flags &flags, const Command &command, const Manifest &manifest) {
  for (const Task &task : manifest.tasks) {
    int predicts = task.predict.value_or(-1);
    if (command.run == runTrain)
      flags.optionsOf(manifest, task, {task.gradient, task.update, task.evaluate},
                      /*replaces=*/false);
    else if (command.run == runEval)
      flags.optionsOf(manifest, task, {task.evaluate}, /*replaces=*/false);
    else if (command.task ? command.task == &task
                          : command.run == runPredict || command.run == runBench)
      flags.optionsOf(manifest, task, {predicts}, /*replaces=*/true);
  }
}

void checkCommand(std::string_view word, std::span<const Command> commands) {
  if (!word.starts_with('-') && std::ranges::count(commands, word, &Command::name) == 0)
    fail<UsageError>("this model has no command '{:.40}'; it has {}", word,
                     fmt::join(commands | std::views::transform(&Command::name), ", "));
}

int dispatch(Manifest manifest, Engine &engine, int argc, const char *const *argv) {
  CLI::App app(formatted("The model '{}', built by Weft.", manifest.model),
               Path(argv[0]).filename());
  app.require_subcommand(0, 1);
  app.set_version_flag("--version",
                       formatted("{}, built by Weft {}", manifest.model, WEFT_VERSION));
  app.footer(examplesOfProgram(manifest, app.get_name()));
  Options options;
  if (holdsFiles())
    options.weights = kHeldFolder;
  std::optional<int> threads, device;
  std::vector<Command> commands = commandsOf(manifest);
  for (const Command &command : commands) {
    CLI::App &subcommand = *app.add_subcommand(command.name, command.summary);
    subcommand.footer(examplesOfCommand(manifest, app.get_name(), command.name));
    Flags flags(subcommand, options);
    command.addFlags(flags, options);
    if (command.run == runEval || command.name == "predict")
      flags.thresholdFor(manifest);
    if (command.task
            ? writesTexts(*command.task)
            : command.run == runPredict && std::ranges::any_of(manifest.tasks, writesTexts))
      flags.stops();
    flags.number("--threads", threads, "Threads to use (default: all that this process may)", 1,
                 kMaxThreads);
    flags.number("--device", device,
                 "Which GPU to use, as 'info' numbers them (default: 0, or a rank's own)", 0,
                 INT32_MAX);
    addTaskOptions(flags, command, manifest);
    if (command.run == runTrain && !subcommand.get_option_no_throw("--rate"))
      subcommand
          .add_option_function<std::string>(
              "--rate", [&](const std::string &text) { options.taskFlags["--rate"] = text; })
          ->group("");
  }
  if (argc > 1)
    checkCommand(argv[1], commands);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success &help) {
    return app.exit(help);
  } catch (const CLI::ParseError &error) {
    fail<UsageError>("{}; see --help", error.what());
  }

  for (const Command &command : commands) {
    if (!app.got_subcommand(command.name))
      continue;
    if (command.task)
      options.name = command.task->name;
    options.serving.version = WEFT_VERSION;
    options.chats = command.addFlags == addChatFlags;
    Placement place = Placement::find();
    options.threads = threads ? *threads : place.threads();
    engine.setThreads(options.threads);
    if (place.isOneOfSeveral() && !device)
      device = deviceOfRank(place, engine);
    if (device)
      engine.setDevice(*device);
    Session session(std::move(manifest), engine);
    return command.run(session, options);
  }
  std::fputs(app.help().c_str(), stderr);
  return kWrongUsage;
}

} // namespace

std::string predictInProcess(Session &session, std::vector<std::string> words,
                             std::string_view input, const OpenModel &model, int threads) {
  Options options;
  CLI::App command;
  command.set_help_flag();
  Flags flags(command, options);
  addPredictFlags(flags, options);
  flags.thresholdFor(session.manifest());
  flags.stops();
  for (const char *ofFiles : {"--weights", "--data", "--prompt", "--svg", "--sentence", "--npy"})
    command.remove_option(command.get_option(ofFiles));
  for (const Task &task : session.manifest().tasks)
    flags.optionsOf(session.manifest(), task, {task.predict.value_or(-1)}, /*replaces=*/true);
  try {
    std::ranges::reverse(words);
    command.parse(words);
  } catch (const CLI::ParseError &error) {
    fail<UsageError>("{}", error.what());
  }
  options.open = model;
  options.threads = threads;
  options.input = std::make_shared<std::string>(input);
  std::string output;
  Redirection redirection([&](std::string_view text) { output += text; }, nullptr);
  auto restore = [](Session *used) { used->setOptions({}); };
  std::unique_ptr<Session, decltype(restore)> restorer(&session);
  runPredict(session, options);
  return output;
}

int runCommandLine(std::string_view manifestJson, Engine &engine, int argc,
                   const char *const *argv) {
  // A closed pipe ends the program quietly, and a limit on file size is a failed write.
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    Manifest manifest = parseManifest(parseJson(manifestJson, "the manifest"));
    // The manifests took megabytes as JSON.
    malloc_trim(0);
    return dispatch(std::move(manifest), engine, argc, argv);
  } catch (const std::exception &) {
    return currentFailure().report();
  }
}

} // namespace weft::runtime
