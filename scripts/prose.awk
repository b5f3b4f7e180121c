# Prints the paragraphs of reStructuredText that are plain prose, one a line, without their markup.
BEGIN { RS = "" }

/^ *[A-Z][a-z ]/ && /\.$/ && !/>>>|::|[=|_*+-][=|_*+-][=|_*+-]|\.\. |http|[{}\\]/ {
  gsub(/[ \n]+/, " ")
  gsub(/(:[a-z]+)+:`[~!.]?/, "")
  gsub(/ <[^>]*>`_*|`_*|\*/, "")
  sub(/^ /, "")
  if (length($0) > 80) print
}
