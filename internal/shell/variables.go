package shell

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/postmortem/postmortem/internal/shell/command"
)

const (
	// elementBytes is the memory that an element of an array takes besides its text.
	elementBytes      = 16
	maxSeparatorBytes = 256
)

// A variable's value is never changed in place, since subshells share it.
func textValue(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

func listValue(values []string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.Indexed, List: values}
}

func sizeOf(variable expand.Variable) int {
	size := len(variable.Str)
	for _, element := range variable.List {
		size += elementBytes + len(element)
	}
	for key, element := range variable.Map {
		size += 2*elementBytes + len(key) + len(element)
	}
	return size
}

func (r *runner) variable(name string) expand.Variable {
	switch name {
	case "?":
		return textValue(strconv.Itoa(r.status))
	case "#":
		return textValue(strconv.Itoa(len(r.parameters) - 1))
	case "@", "*":
		return listValue(r.parameters[1:])
	case "$":
		return textValue("1")
	}
	if position, err := strconv.Atoi(name); err == nil && position >= 0 && position < len(r.parameters) {
		return textValue(r.parameters[position])
	}
	return r.variables[name]
}

func (r *runner) variableNames() []string {
	r.Spend(nodeCost * len(r.variables))
	return slices.Sorted(maps.Keys(r.variables))
}

// set replaces a variable, or removes it for the zero value.
func (r *runner) set(name string, variable expand.Variable) {
	// The library searches IFS for each character that it splits.
	if name == "IFS" && sizeOf(variable) > maxSeparatorBytes {
		panic(command.Abort{Err: fmt.Errorf("stopped: IFS is over %d bytes", maxSeparatorBytes)})
	}
	if old, existed := r.variables[name]; existed {
		// What a subshell inherited is still held by its parent.
		freed := min(r.held, command.LineBytes+len(name)+sizeOf(old))
		r.Free(freed)
		r.held -= freed
		delete(r.variables, name)
	}
	if !variable.Declared() {
		return
	}
	size := command.LineBytes + len(name) + sizeOf(variable)
	r.Reserve(size)
	r.held += size
	// A short part of a long text would otherwise keep all of it in memory.
	variable.Str = strings.Clone(variable.Str)
	r.variables[name] = variable
}

func (r *runner) setText(name, value string) {
	variable := textValue(value)
	variable.Exported = r.variables[name].Exported
	r.set(name, variable)
}

// Environment is part of command.Shell.
func (r *runner) Environment() map[string]string {
	exported := map[string]string{}
	for _, name := range r.variableNames() {
		if variable := r.variables[name]; variable.Exported && variable.Set {
			exported[name] = variable.String()
		}
	}
	return exported
}

func (r *runner) assign(assignment *syntax.Assign) {
	name := assignment.Name.Value
	switch {
	case assignment.Array != nil:
		r.assignArray(name, assignment)
	case assignment.Index != nil:
		r.set(name, r.withElement(r.variables[name], assignment.Index, r.assigned(assignment.Value), assignment.Append))
	case assignment.Append:
		r.setText(name, r.variables[name].String()+r.assigned(assignment.Value))
	default:
		r.setText(name, r.assigned(assignment.Value))
	}
}

func (r *runner) assigned(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return check(expand.AssignValue(r.expansion(word), word))
}

func (r *runner) assignArray(name string, assignment *syntax.Assign) {
	array := r.variables[name]
	switch {
	case array.Kind == expand.Associative && !assignment.Append:
		array.Map = nil
	case array.Kind == expand.String && assignment.Append:
		array = listValue([]string{array.Str})
	case array.Kind != expand.Associative && (!assignment.Append || !array.Set):
		array = listValue(nil)
	}
	array.Set = true
	for _, element := range assignment.Array.Elems {
		switch {
		case element.Index != nil:
			array = r.withElement(array, element.Index, r.assigned(element.Value), false)
		case array.Kind == expand.Associative:
			panic(statementError{errors.New(name + ": each element needs a [key]")})
		default:
			array.List = append(slices.Clip(array.List), r.fields(element.Value)...)
			r.Fit(sizeOf(array))
		}
	}
	r.set(name, array)
}

// withElement gives a copy of an array in which one element is set. A gap is filled with empty elements.
func (r *runner) withElement(array expand.Variable, index syntax.ArithmExpr, value string, appends bool) expand.Variable {
	r.Fit(sizeOf(array))
	array.Set = true
	if array.Kind == expand.Associative {
		word, isWord := index.(*syntax.Word)
		if !isWord {
			panic(statementError{errors.New("put the key of an array in quotes")})
		}
		key, elements := r.literal(word), make(map[string]string, len(array.Map)+1)
		maps.Copy(elements, array.Map)
		if appends {
			value = elements[key] + value
		}
		elements[key], array.Map = strings.Clone(value), elements
		return array
	}
	at := r.arithmetic(index)
	if at < 0 {
		at += len(array.List)
	}
	if at < 0 || at > maxBraces {
		panic(statementError{errors.New("bad array subscript")})
	}
	r.Fit(elementBytes * at)
	elements := make([]string, max(at+1, len(array.List)))
	copy(elements, array.List)
	if appends {
		value = elements[at] + value
	}
	elements[at] = strings.Clone(value)
	return listValue(elements)
}

// declare runs export, local, declare and their like.
func (r *runner) declare(node *syntax.DeclClause) {
	var flags []string
	r.status = 0
	for _, assignment := range node.Args {
		if assignment.Name == nil {
			word := r.literal(assignment.Value)
			if !strings.HasPrefix(word, "-") || strings.ContainsAny(word, "nfp") {
				panic(statementError{fmt.Errorf("%s: %s is not supported", node.Variant.Value, word)})
			}
			flags = append(flags, strings.Split(word, "")...)
			continue
		}
		name := assignment.Name.Value
		if _, shadowed := r.shadowed[name]; r.shadowed != nil && !shadowed && node.Variant.Value != "export" {
			r.shadow(r.shadowed, name)
			if assignment.Naked {
				r.set(name, expand.Variable{})
			}
		}
		if slices.Contains(flags, "A") && r.variables[name].Kind != expand.Associative {
			r.set(name, expand.Variable{Kind: expand.Associative})
		}
		if !assignment.Naked {
			r.assign(assignment)
		}
		if node.Variant.Value == "export" || slices.Contains(flags, "x") {
			r.export(name)
		}
	}
}

func (r *runner) export(name string) {
	variable := r.variables[name]
	variable.Exported = true
	r.set(name, variable)
}

// shadow saves a variable, for restore to bring back. Its memory stays reserved meanwhile.
func (r *runner) shadow(saved map[string]expand.Variable, name string) {
	if _, already := saved[name]; !already {
		r.Reserve(sizeOf(r.variables[name]))
		saved[name] = r.variables[name]
	}
}

func (r *runner) restore(saved map[string]expand.Variable) {
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		r.Free(sizeOf(saved[name]))
		r.set(name, saved[name])
	}
}
