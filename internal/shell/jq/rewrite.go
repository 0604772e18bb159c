package jq

import (
	"reflect"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// ownPrefix goes before the names of a filter's own functions, so that none is an unlisted builtin's.
const ownPrefix = "own:"

// rewrite puts a call that counts the cost before each step of a filter that can take long.
func rewrite(query *gojq.Query, order *keyOrder) {
	walk(reflect.ValueOf(query), func(node any) {
		switch node := node.(type) {
		case *gojq.Query:
			rewriteOperator(node)
		case *gojq.Term:
			rewriteTerm(node)
		case *gojq.FuncDef:
			renameFunction(node)
		case *gojq.Index:
			node.Start, node.End = then(node.Start, "_key"), then(node.End, "_key")
		case *gojq.ObjectKeyVal:
			node.KeyQuery = then(node.KeyQuery, "_key")
		case *gojq.PatternObject:
			node.KeyQuery = then(node.KeyQuery, "_key")
		case *gojq.String:
			for _, part := range node.Queries {
				// Gojq tells the literal parts by their having a Str.
				if part.Term.Str == nil {
					part.Term = group(then(of(part.Term), "_weigh"))
				}
			}
		case *gojq.Object:
			order.noteLiteral(node)
		}
	})
}

// walk visits each node after its children.
func walk(value reflect.Value, visit func(node any)) {
	switch value.Kind() {
	case reflect.Pointer:
		if !value.IsNil() {
			walk(value.Elem(), visit)
			visit(value.Interface())
		}
	case reflect.Struct:
		for _, field := range value.Fields() {
			walk(field, visit)
		}
	case reflect.Slice:
		for i := range value.Len() {
			walk(value.Index(i), visit)
		}
	default:
	}
}

func renameFunction(function *gojq.FuncDef) {
	function.Name = ownName(function.Name)
	for i, name := range function.Args {
		function.Args[i] = ownName(name)
		// A parameter $x may be called as x too.
		if bare, isValue := strings.CutPrefix(name, "$"); isValue {
			alias := &gojq.FuncDef{Name: ownName(bare), Body: call(name)}
			function.Body.FuncDefs = append([]*gojq.FuncDef{alias}, function.Body.FuncDefs...)
		}
	}
}

func ownName(name string) string {
	if builtins[name] != 0 || strings.HasPrefix(name, "$") {
		return name
	}
	return ownPrefix + name
}

var updates = map[gojq.Operator]gojq.Operator{
	gojq.OpUpdateAdd: gojq.OpAdd, gojq.OpUpdateSub: gojq.OpSub, gojq.OpUpdateMul: gojq.OpMul,
	gojq.OpUpdateDiv: gojq.OpDiv, gojq.OpUpdateMod: gojq.OpMod, gojq.OpUpdateAlt: gojq.OpAlt,
}

var freeOperators = []gojq.Operator{0, gojq.OpPipe, gojq.OpComma, gojq.OpAnd, gojq.OpOr, gojq.OpAlt}

func rewriteOperator(query *gojq.Query) {
	var counted *gojq.Query
	switch {
	case slices.Contains(freeOperators, query.Op):
		return
	case query.Op == gojq.OpAssign:
		counted = call("_counted_assign", query.Left, query.Right)
	case query.Op == gojq.OpModify:
		counted = call("_counted_modify", query.Left, query.Right)
	case updates[query.Op] != 0:
		update := &gojq.Query{Left: identity(), Op: updates[query.Op], Right: call("$:value")}
		rewriteOperator(update)
		counted = bind(query.Right, "$:value", call("_counted_modify", query.Left, update))
	default:
		left, right := call("$:left"), call("$:right")
		cost := then(pipe(left, call("_pair", literal(query.Op.String()), right)), "_weigh")
		operation := pipe(cost, &gojq.Query{Left: left, Op: query.Op, Right: right})
		counted = bind(query.Right, "$:right", bind(query.Left, "$:left", operation))
	}
	*query = gojq.Query{FuncDefs: query.FuncDefs, Term: group(counted)}
}

func rewriteTerm(term *gojq.Term) {
	bare := *term
	bare.SuffixList = nil
	suffixes := term.SuffixList
	if term.Type == gojq.TermTypeIndex {
		bare = *identity().Term
		suffixes = append([]*gojq.Suffix{{Index: term.Index}}, suffixes...)
	}
	counted := countedTerm(&bare)
	for _, suffix := range suffixes {
		if byPosition := suffix.Index != nil && suffix.Index.Name == ""; byPosition || suffix.Iter {
			counted = group(then(of(counted), "_touch"))
		}
		counted.SuffixList = append(counted.SuffixList, suffix)
	}
	*term = *counted
}

func countedTerm(term *gojq.Term) *gojq.Term {
	switch {
	case term.Type == gojq.TermTypeFunc:
		return countedCall(term)
	case term.Type == gojq.TermTypeRecurse, term.Type == gojq.TermTypeFormat && term.Str == nil:
		return group(pipe(call("_weigh"), of(term)))
	case term.Type == gojq.TermTypeUnary:
		term.Unary.Term = group(then(of(term.Unary.Term), "_weigh"))
	}
	return term
}

func countedCall(term *gojq.Term) *gojq.Term {
	function := term.Func
	kind := builtins[function.Name]
	switch kind {
	case shallow:
		return group(pipe(call("_touch"), of(term)))
	case linear, paired:
		for i, argument := range function.Args {
			function.Args[i] = then(argument, "_weigh")
		}
	default:
		function.Name = ownName(function.Name)
		return term
	}
	counted := pipe(call("_weigh"), of(term))
	if kind == paired {
		first := identity()
		if len(function.Args) > 0 {
			first, function.Args[0] = function.Args[0], call("$:first")
		}
		counted = bind(first, "$:first", pipe(call("_pair", literal(function.Name), call("$:first")), counted))
	}
	return group(counted)
}

func of(term *gojq.Term) *gojq.Query { return &gojq.Query{Term: term} }

func group(query *gojq.Query) *gojq.Term { return &gojq.Term{Type: gojq.TermTypeQuery, Query: query} }

func identity() *gojq.Query { return of(&gojq.Term{Type: gojq.TermTypeIdentity}) }

func literal(text string) *gojq.Query {
	return of(&gojq.Term{Type: gojq.TermTypeString, Str: &gojq.String{Str: text}})
}

func call(name string, arguments ...*gojq.Query) *gojq.Query {
	return of(&gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: arguments}})
}

func pipe(left, right *gojq.Query) *gojq.Query {
	return &gojq.Query{Left: of(group(left)), Op: gojq.OpPipe, Right: right}
}

// then pipes a query, if there is one, into a function.
func then(query *gojq.Query, name string) *gojq.Query {
	if query == nil {
		return nil
	}
	return pipe(query, call(name))
}

// bind is "source as $name | body".
func bind(source *gojq.Query, name string, body *gojq.Query) *gojq.Query {
	bound := pipe(source, body)
	bound.Patterns = []*gojq.Pattern{{Name: name}}
	return bound
}
