#include "runtime/supervised/Answers.h"

#include "runtime/io/Lines.h"

#include <algorithm>
#include <cmath>
#include <utf8proc.h>

namespace weft::runtime {
namespace {

/// The words that SQuAD compares. An article is a whole run of letters and digits.
std::vector<std::string> normalisedWords(std::string_view answer) {
  std::string plain = onOneLine(withPlainSpaces(lowerCase(answer))) + ' ', kept, run;
  std::erase_if(plain, [](unsigned char byte) { return byte < 0x80 && std::ispunct(byte) != 0; });
  for (std::string_view rest = plain; !rest.empty();) {
    std::string_view before = rest;
    char category = *utf8proc_category_string(takeCharacter(rest));
    std::string_view character = before.substr(0, before.size() - rest.size());
    if (category == 'L' || category == 'N') {
      run += character;
      continue;
    }
    kept += run == "a" || run == "an" || run == "the" ? " " : run;
    kept += character;
    run.clear();
  }
  return splitAtSpaces(kept);
}

/// What a question is worth if it is answered, and if it is not.
struct Outcome {
  double null, answered, abstained;
};

/// A right answer with no words to compare does not count. With none left, nothing is right.
double bestMatch(std::string_view guess, const std::vector<std::string> &answers,
                 AnswerKey::Measure measure) {
  std::optional<double> best;
  for (const std::string &gold : answers)
    if (!normalisedWords(gold).empty())
      best = std::max(best.value_or(0), measure(guess, gold));
  return best ? *best : measure(guess, "");
}

/// Tries a threshold between each two nulls, so that one that was rounded still does as well.
void findBestThreshold(std::vector<Outcome> outcomes, AnswerKey::Grade &grade) {
  std::ranges::sort(outcomes, {}, &Outcome::null);
  double sum = 0;
  for (const Outcome &outcome : outcomes)
    sum += outcome.abstained;
  grade.best = sum;
  grade.bestThreshold = outcomes.empty() ? 0 : outcomes.front().null - 1;
  for (size_t index = 0; index < outcomes.size(); ++index) {
    const Outcome &outcome = outcomes[index];
    sum += outcome.answered - outcome.abstained;
    double next = index + 1 < outcomes.size() ? outcomes[index + 1].null : outcome.null + 2;
    if (next > outcome.null && sum > grade.best) {
      grade.best = sum;
      grade.bestThreshold = (outcome.null + next) / 2;
    }
  }
}

} // namespace

PosedQuestion::Choice PosedQuestion::choose(std::span<const SpanGuess> guesses) const {
  Choice choice{std::string_view(passage->text).substr(0, 0), -INFINITY, INFINITY};
  for (size_t index = 0; index < windows.size(); ++index) {
    const PassageWindow &window = windows[index];
    const SpanGuess &guess = guesses[index];
    choice.null = std::min(choice.null, guess.null);
    if (guess.start < window.position || guess.end < guess.start ||
        guess.end >= window.position + window.size || !(guess.score > choice.score))
      continue;
    int32_t shift = window.first - window.position;
    size_t begin = passage->pieces[guess.start + shift].begin,
           end = passage->pieces[guess.end + shift].end;
    choice.text = trimmed(std::string_view(passage->text).substr(begin, end - begin));
    choice.score = guess.score;
  }
  return choice;
}

bool AnswerKey::hasUnanswerable() const {
  return std::ranges::any_of(questions,
                             [](const PosedQuestion &one) { return one.answers.empty(); });
}

AnswerKey::Grade AnswerKey::grade(std::span<const SpanGuess> guesses, Measure measure) const {
  double limit = threshold.value_or(hasUnanswerable() ? 0 : INFINITY);
  Grade grade;
  std::vector<Outcome> outcomes;
  for (const PosedQuestion &question : questions) {
    if (guesses.size() < question.windows.size())
      break;
    PosedQuestion::Choice choice = question.choose(guesses);
    guesses = guesses.subspan(question.windows.size());
    const Outcome &outcome =
        outcomes.emplace_back(choice.null, bestMatch(choice.text, question.answers, measure),
                              bestMatch("", question.answers, measure));
    grade.figure += choice.null > limit ? outcome.abstained : outcome.answered;
  }
  findBestThreshold(outcomes, grade);
  grade.figure /= static_cast<double>(outcomes.size());
  grade.best /= static_cast<double>(outcomes.size());
  return grade;
}

double matchExactly(std::string_view guess, std::string_view gold) {
  return normalisedWords(guess) == normalisedWords(gold) ? 1 : 0;
}

double matchWords(std::string_view guess, std::string_view gold) {
  std::vector<std::string> guessed = normalisedWords(guess), wanted = normalisedWords(gold), shared;
  if (guessed.empty() && wanted.empty())
    return 1;
  std::ranges::sort(guessed);
  std::ranges::sort(wanted);
  std::ranges::set_intersection(guessed, wanted, std::back_inserter(shared));
  return 2 * static_cast<double>(shared.size()) /
         static_cast<double>(guessed.size() + wanted.size());
}

} // namespace weft::runtime
