// Calls two models from eight threads, and prints what one thread alone got.

#include "attention.h"
#include "tiny.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(1)))

enum { kThreads = 8, kRounds = 20, kHeads = 4, kLength = 37, kDepth = 16 };

typedef struct {
  float mixed[kHeads * kLength * kDepth], losses[kLength];
} Results;

static float x[kHeads * kLength * kDepth];
static int64_t tokens[kLength], shape[] = {kHeads, kLength, kDepth};
static const DLTensor reals = {x, {kDLCPU, 0}, 3, {kDLFloat, 32, 1}, shape, NULL, 0};
static const DLTensor words = {tokens, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, shape + 1, NULL, 0};

static attention_model *shared;
static Results alone;

static void take(DLManagedTensor *tensor, float *elements, size_t bytes) {
  memcpy(elements, tensor->dl_tensor.data, bytes);
  tensor->deleter(tensor);
}

static Results compute(tiny_model *own) {
  Results results;
  DLManagedTensor *output;
  CHECK(!attention_call_attend(shared, &reals, &reals, &reals, &output));
  take(output, results.mixed, sizeof(results.mixed));
  CHECK(!tiny_call_score(own, &words, &words, &output));
  take(output, results.losses, sizeof(results.losses));
  return results;
}

static tiny_model *open_tiny(void) {
  tiny_model *model;
  CHECK(!tiny_open(&(tiny_options){.seed = 5, .threads = 2}, &model));
  return model;
}

static void *repeat(void *unused) {
  tiny_model *own = open_tiny();
  for (int round = 0; round < kRounds; ++round) {
    Results results = compute(own);
    CHECK(memcmp(&results, &alone, sizeof(alone)) == 0);
  }
  tiny_close(own);
  return unused;
}

static void print_error(attention_error *error) {
  CHECK(error);
  printf("%d %s\n", error->code, error->message);
  attention_free(error);
}

int main(void) {
  for (int index = 0; index < kHeads * kLength * kDepth; ++index)
    x[index] = (float)(index % 11) / 8;
  for (int index = 0; index < kLength; ++index)
    tokens[index] = index;

  DLManagedTensor *output;
  print_error(attention_open(&(attention_options){.weights = "nowhere"}, &shared));
  print_error(attention_call_attend(shared, &reals, &reals, &reals, &output));
  CHECK(!attention_open(&(attention_options){.threads = 2}, &shared));
  print_error(attention_call_attend(shared, &reals, &words, &reals, &output));
  CHECK(!output);

  tiny_model *first = open_tiny();
  alone = compute(first);
  tiny_close(first);
  pthread_t threads[kThreads];
  for (int index = 0; index < kThreads; ++index)
    CHECK(pthread_create(&threads[index], NULL, repeat, NULL) == 0);
  for (int index = 0; index < kThreads; ++index)
    pthread_join(threads[index], NULL);
  attention_close(shared);
  for (int index = 0; index < kLength; ++index)
    printf("%.9g\n", alone.losses[index]);
}
