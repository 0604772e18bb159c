package taint

import (
	"maps"
	"slices"
	"strings"
)

// function is what a page's own function does, as patterns with marks for its parameters.
type function struct {
	returns value
	sinks   []sink
	calls   []computedCall
	sets    []fieldSet
}

func (f *function) runs() bool { return f != nil && len(f.sinks)+len(f.calls) > 0 }

// statement reads what starts with a keyword or a brace. Other keywords are read as names, which does no harm.
func (s *scanner) statement(t token) (v value, done bool) {
	if t.is("{") {
		s.conditional++
		v = list(s.bracketed())
		s.conditional--
		return v, true
	}
	if t.kind != word {
		return v, false
	}
	keyword := t.text
	if s.Language == PHP {
		keyword = strings.ToLower(keyword)
	}
	read := s.readerOf(keyword)
	if read == nil {
		return v, false
	}
	s.at++
	return read(s), true
}

func (s *scanner) readerOf(keyword string) func(*scanner) value {
	switch keyword {
	case "return":
		return (*scanner).returned
	case "new", "await":
		return (*scanner).created
	case "if", "elif", "elseif", "else", "while", "echo", "print", "try", "not", "case", "with":
		return func(*scanner) value { return value{} }
	case "for", "foreach":
		return (*scanner).loop
	}
	switch s.Language {
	case PHP:
		switch keyword {
		case "function":
			return (*scanner).phpFunction
		case "include", "include_once", "require", "require_once":
			return (*scanner).include
		case "class":
			return (*scanner).class
		case "use", "namespace":
			s.hasCallbacks = true
		case "global":
			return (*scanner).global
		case "list":
			return (*scanner).destructure
		}
	case Python:
		if keyword == "def" {
			return (*scanner).pythonFunction
		}
	case JSP:
		if s.isJavaMethod() {
			return (*scanner).javaMethod
		}
	}
	return nil
}

func (s *scanner) returned() value {
	if v := s.expression(); s.inside != nil {
		s.inside.returns = either(s.inside.returns, v)
	}
	return value{}
}

func (s *scanner) created() value {
	if s.Language == PHP && strings.HasPrefix(s.peek(0).text, "$") {
		s.at++ // a class, and not a function
		return value{}
	}
	v := s.operand()
	if s.Language == JSP && s.peek(0).is("{") {
		items := s.bracketed()
		if text, known := fromCharacterCodes(items); known {
			return text
		}
		return list(items)
	}
	return v
}

func (s *scanner) loop() value {
	// An item of a list of constants may be any of them.
	itemOf := func(v value) value {
		if v.constant && v.items != nil {
			return join(v.items, "\n")
		}
		if v.items != nil {
			return v.part().remarked(request, derived)
		}
		return v.part()
	}
	switch {
	case s.Language == Python && s.peek(1).is("in"):
		name := s.peek(0).text
		s.at += 2
		s.variables[name] = itemOf(s.expression())
	case s.Language == PHP && s.peek(0).is("("):
		s.within(func() {
			if all := s.expression(); s.accept("as") {
				s.setAll(itemOf(all))
			}
			s.sequence()
		})
	}
	return value{}
}

// setAll gives a value to each variable up to the end of the brackets.
func (s *scanner) setAll(v value) {
	for ; s.at < s.end; s.at++ {
		if t := s.peek(0); t.kind == word {
			s.variables[t.text] = v
		}
	}
}

func (s *scanner) destructure() value {
	var names []string
	if s.peek(0).is("(") {
		names = s.parameterNames()
	}
	if s.accept("=") {
		v := s.expression().part()
		for _, name := range names {
			s.variables[name] = v
		}
	}
	return value{}
}

func (s *scanner) global() value {
	for t := s.peek(0); t.kind == word || t.is(","); t = s.peek(0) {
		s.variables[t.text] = s.globals[t.text]
		s.at++
	}
	return value{}
}

// parameterNames reads the brackets after a function's name.
func (s *scanner) parameterNames() (names []string) {
	s.within(func() {
		for ; s.at < s.end; s.at++ {
			if t := s.peek(0); t.kind == word && s.isParameterName(t) {
				names = append(names, t.text)
			}
		}
	})
	return names
}

func (s *scanner) isParameterName(t token) bool {
	switch s.Language {
	case PHP:
		return t.text[0] == '$'
	case Python:
		return t.text != "self" && (s.peek(-1).is("(") || s.peek(-1).is(","))
	}
	return s.peek(1).is(",") || s.peek(1).kind == endToken
}

// define reads a function's body in a scope of its own.
func (s *scanner) define(name string, names []string, captured scope, body func()) *function {
	variables, inside, conditional := s.variables, s.inside, s.conditional
	s.variables, s.inside, s.conditional = scope{}, &function{}, 0
	for i, name := range names[:min(len(names), maxParameters)] {
		s.variables[name] = marked(parameters[i : i+1])
	}
	s.hasCallbacks = s.hasCallbacks || len(names) > 0
	maps.Copy(s.variables, captured)
	body()
	defined := s.inside
	// Methods are known by their names alone, so in a small page a harmless one must not hide its namesake.
	hidesAnother := s.isSmall && s.functions[name].runs() && !defined.runs()
	if name != "" && !hidesAnother {
		s.functions[name] = defined
	}
	s.variables, s.inside, s.conditional = variables, inside, conditional
	return defined
}

func (s *scanner) phpFunction() value {
	name := ""
	s.accept("&")
	if t := s.peek(0); t.kind == word {
		name = strings.ToLower(t.text)
		if slices.Contains([]string{"public", "private", "protected", "static"}, s.peek(-2).text) {
			name = "." + name
		}
		s.at++
	}
	if !s.peek(0).is("(") {
		return value{}
	}
	names, captured := s.parameterNames(), scope{}
	if s.accept("use") && s.peek(0).is("(") {
		for _, used := range s.parameterNames() {
			captured[used] = s.variables[used].remarked(parameters, unknown)
		}
	}
	defined := s.braced(name, names, captured)
	if bare := strings.TrimPrefix(name, "."); defined != nil && strings.HasPrefix(bare, "__") {
		s.functions[s.lastClass+"::"+bare] = defined
	}
	return value{callable: defined}
}

// braced reads a body in braces, past any return type or list of exceptions.
func (s *scanner) braced(name string, names []string, captured scope) *function {
	for s.at < s.end && !s.peek(0).is("{") && !s.peek(0).is(";") {
		s.at++
	}
	if !s.peek(0).is("{") {
		return nil
	}
	return s.define(name, names, captured, func() { s.bracketed() })
}

func (s *scanner) isJavaMethod() bool {
	if !s.peek(1).is("(") || s.peek(-1).kind != word && !s.peek(-1).is("]") || s.peek(-1).is("new") {
		return false
	}
	after := s.peek(int(s.peek(1).closer) + 1 - s.at)
	return after.is("{") || after.is("throws")
}

func (s *scanner) javaMethod() value {
	name := s.peek(-1).text
	s.braced(name, s.parameterNames(), nil)
	return value{}
}

func (s *scanner) pythonFunction() value {
	start := s.peek(-2)
	if start.is("async") {
		start = s.peek(-3)
	}
	name := s.peek(0).text
	if !s.peek(1).is("(") {
		return value{}
	}
	s.at++
	names, fromURL := s.parameterNames(), scope{}
	if s.routed {
		for _, name := range names {
			fromURL[name] = marked(request)
		}
	}
	s.routed = false
	end := s.end
	s.end = s.endOfIndent(start.closer)
	s.define(name, names, fromURL, func() { s.sequence() })
	s.end = end
	return value{}
}

// endOfIndent finds the newline before the next line of code that is indented no more than a number.
func (s *scanner) endOfIndent(indent int32) int {
	for i := s.at; i+1 < s.end; i++ {
		if t := s.tokens[i]; t.is("\n") && t.closer <= indent && !s.tokens[i+1].is("\n") {
			return i
		}
	}
	return s.end
}
