#!/bin/sh
# differs.sh SCRATCH MODEL [build flags] -- RULE...
set -e
scratch=$1
shift
flags=
while [ "$1" != -- ]; do
  flags="$flags '$1'"
  shift
done
shift
emit() {
  printf 'schedule version 2\n%s\n' "$1" >"$scratch.schedule"
  eval "weft build $flags" '--schedule "$scratch.schedule" -o "$scratch.emitted"'
  sed '/^module/d; s/weft_kernel_[0-9a-f]*//g' "$scratch.emitted" >"$2"
}
emit '' "$scratch.default"
for rule; do
  emit "$rule" "$scratch.changed"
  if cmp -s "$scratch.default" "$scratch.changed"; then
    echo "this changes nothing: $rule"
    exit 1
  fi
done
