#!/bin/bash
# interrupt.sh FILE WORD COMMAND...: sends the command SIGTERM once the file has the word in quotes.
file=$1 word=$2
shift 2
"$@" &
until grep -qs "\"$word\"" "$file" || ! kill -0 $! 2>/dev/null; do sleep 0.1; done
kill $!
wait $!
echo "exit status $?"
