package taint

import "strings"

// session is the name under which a visitor's session is kept among the fields, which last from one pass to the next.
const session = ".$_SESSION"

// maxFields is how many fields that one function sets are followed from its callers.
const maxFields = 8

// fieldSet is a field that a function sets from its parameters.
type fieldSet struct{ name, pattern string }

// computedCall is a call of a function that a parameter names.
type computedCall struct {
	Place
	name, argument string
}

// method finds one of the page's own by its name alone, whatever its class.
func (s *scanner) method(name string) *function {
	name = strings.ToLower(name)
	if method := s.functions["."+name]; method != nil {
		return method
	}
	return s.functions[name]
}

func (s *scanner) class() value {
	if t := s.peek(0); t.kind == word && !s.peek(-2).is("::") {
		s.lastClass = strings.ToLower(t.text)
	}
	return value{}
}

// construct makes an object of one of the page's own classes.
func (s *scanner) construct(class string, arguments []value) (object value, isOwn bool) {
	constructor, invoke := s.functions[class+"::__construct"], s.functions[class+"::__invoke"]
	if constructor != nil {
		s.applyOwn(constructor, arguments)
	}
	object = passedThrough(arguments)
	object.callable = invoke
	return object, constructor != nil || invoke != nil
}

// callableOf knows a closure, an object with __invoke, [$object, 'method'] and 'Class::method'.
func (s *scanner) callableOf(name value) *function {
	if name.callable != nil {
		return name.callable
	}
	if len(name.items) == 2 && name.items[1].constant {
		return s.method(name.items[1].text)
	}
	if _, method, isStatic := strings.Cut(name.text, "::"); isStatic && name.constant {
		return s.method(method)
	}
	return nil
}

// setField keeps what a caller may have put in a field, where the function that sets it is read again.
func (s *scanner) setField(name string, v value) {
	fromCaller := !v.constant && strings.ContainsAny(v.text, parameters)
	if fromCaller && s.inside != nil && len(s.inside.sets) < maxFields {
		s.inside.sets = append(s.inside.sets, fieldSet{name, v.text})
	}
	if mayBeEither := fromCaller || v.constant; !mayBeEither || s.fields[name].taint() == "" {
		s.fields[name] = v.remarked(parameters, unknown)
	}
}

// store puts outside data in a list, an object or a session, under a key that is not followed.
func (s *scanner) store(container string, v value) {
	if container == "" || v.taint() == "" || s.scopeOf(container)[container].taint() != "" {
		return
	}
	s.assign(container, marked(v.taint()).remarked(request, derived), false)
}

// applyPHPMethod knows the methods of PHP's reflection.
func (s *scanner) applyPHPMethod(ref reference, arguments []value, at Place) value {
	switch strings.ToLower(ref.name) {
	case "newinstance", "newinstanceargs":
		if constructor := s.method("__construct"); constructor != nil {
			s.applyOwn(constructor, arguments)
		}
	case "invoke", "invokeargs":
		if ref.constant || ref.text == request {
			return s.callNamedBy(ref.value, callSite{arguments: arguments}, at)
		}
	}
	return passedThrough(arguments)
}
