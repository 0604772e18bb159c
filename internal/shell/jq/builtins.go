package jq

import "strings"

// growth says how a builtin's work grows, and so what is counted before it runs.
type growth uint8

const (
	// constant work, besides the steps of the filters that it is given.
	constant growth = iota + 1
	// shallow work grows with the length of the input.
	shallow
	// linear work grows with the whole size of the input and of the arguments.
	linear
	// paired work depends on the input and the first argument together: see costs.pair.
	paired
)

// builtins are those of gojq whose cost is known. A filter can call no other.
var builtins = byName(map[growth]string{
	constant: "select not empty type path limit skip until while repeat isempty input inputs input_filename env now debug halt " +
		"arrays objects iterables booleans numbers strings nulls values scalars infinite nan",
	shallow: "length utf8bytelength first last map",
	linear: "keys keys_unsorted has in add any all range recurse walk paths leaf_paths del to_entries from_entries with_entries map_values " +
		"sort sort_by group_by unique unique_by min max min_by max_by reverse flatten IN tostream error halt_error " +
		"tostring tojson fromjson toboolean ascii_downcase ascii_upcase explode implode " +
		"startswith endswith ltrimstr rtrimstr trimstr ltrim rtrim trim " +
		"abs floor ceil round trunc fabs sqrt pow log log2 log10 exp exp2 exp10 isnan isinfinite isnormal " +
		"gmtime localtime mktime strptime todate fromdate todateiso8601 fromdateiso8601",
	paired: "contains inside index rindex indices nth join transpose tonumber strftime strflocaltime getpath setpath delpaths " +
		"test match capture scan split splits sub gsub",
})

func byName(groups map[growth]string) map[string]growth {
	all := map[string]growth{}
	for kind, names := range groups {
		for name := range strings.FieldsSeq(names) {
			all[name] = kind
		}
	}
	return all
}
