package shell

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// In arithmetic the library parses a value as an expression, and so on for the values that it names.
// The meter sees none of that, so such values are kept small and free of expansions.

// stackPerByte is the stack that one byte of an expression can take, as in !!!!x.
const stackPerByte = 512

// mayEvaluateText reports whether expanding the node itself could parse a value.
func (r *runner) mayEvaluateText(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.ArithmExp:
		return !r.holdsOnlyNumbers(node.X)
	case *syntax.ParamExp:
		isIndirect := node.Excl && node.Index == nil
		return isIndirect || r.indexMayBeText(node) || r.sliceMayBeText(node.Slice)
	}
	return false
}

func (r *runner) indexMayBeText(parameter *syntax.ParamExp) bool {
	if parameter.Index == nil {
		return false
	}
	isAssociative := parameter.Param != nil && r.variables[parameter.Param.Value].Kind == expand.Associative
	if isAssociative && !parameter.Excl {
		return false // a key is never evaluated
	}
	return !r.holdsOnlyNumbers(parameter.Index)
}

func (r *runner) sliceMayBeText(slice *syntax.Slice) bool {
	if slice == nil {
		return false
	}
	return !r.holdsOnlyNumbers(slice.Offset) || !r.holdsOnlyNumbers(slice.Length)
}

func (r *runner) holdsOnlyNumbers(expression syntax.ArithmExpr) bool {
	r.Spend(nodeCost)
	switch node := expression.(type) {
	case *syntax.BinaryArithm:
		return r.holdsOnlyNumbers(node.X) && r.holdsOnlyNumbers(node.Y)
	case *syntax.UnaryArithm:
		return r.holdsOnlyNumbers(node.X)
	case *syntax.ParenArithm:
		return r.holdsOnlyNumbers(node.X)
	case *syntax.Word:
		return len(node.Parts) == 1 && r.isNumber(node.Parts[0])
	}
	return expression == nil
}

func (r *runner) isNumber(part syntax.WordPart) bool {
	switch part := part.(type) {
	case *syntax.Lit:
		return part.Value == "@" || isDigits(part.Value) || syntax.ValidName(part.Value) && isNumeric(r.variables[part.Value])
	case *syntax.ParamExp:
		isBare := part.Short && part.Index == nil
		return part.Length || isBare && isNumeric(r.variable(part.Param.Value))
	}
	return false
}

func isNumeric(variable expand.Variable) bool {
	return variable.List == nil && variable.Map == nil && isDigits(variable.Str)
}

func isDigits(text string) bool {
	const longest = 20
	return len(text) <= longest && strings.Trim(text, "-0123456789") == ""
}

// expectText prepares for a node that may parse a value.
func (e *expansion) expectText(root syntax.Node) {
	e.evaluatesText = true
	e.walk(root, func(node syntax.Node) {
		if parameter, ok := node.(*syntax.ParamExp); ok && parameter.Exp != nil && parameter.Exp.Op == syntax.OtherParamOps {
			panic(statementError{errors.New("${a@b} is not supported in arithmetic")})
		}
		refuseExpansionsIn(textValue(literalIn(node)))
	})
}

func refuseExpansionsIn(variable expand.Variable) {
	holdsOne := func(text string) bool { return strings.ContainsAny(text, "$\\") }
	found := holdsOne(variable.Str)
	for _, element := range variable.List {
		found = found || holdsOne(element)
	}
	for key, element := range variable.Map {
		found = found || holdsOne(key) || holdsOne(element)
	}
	if found {
		panic(statementError{errors.New(`text with $ or \ is not supported in arithmetic; put each number in a variable first`)})
	}
}
