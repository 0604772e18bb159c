package taint

import (
	"slices"
	"strconv"
	"strings"
)

var (
	superglobals = []string{"$_GET", "$_POST", "$_REQUEST", "$_COOKIE", "$HTTP_RAW_POST_DATA"}
	// The members of a request in Flask, Django and their like, and of a servlet's.
	requestMembers = strings.Fields("args form values GET POST COOKIES META data json body cookies headers params query query_params query_string get_json get_data " +
		"getParameter getParameterValues getParameterMap getHeader getQueryString getCookies getReader getInputStream")
	// These methods give request data whatever they are called on.
	requestMethods = strings.Fields("getParameter getParameterValues getQueryString get_argument get_query_argument get_body_argument FieldStorage rfile")
	environments   = []string{"$_SERVER", "$_ENV", "os.environ", "environ", "os.environ.get", "environ.get", "os.getenv", "getenv"}
)

// extracted is the variable that is set once a request may have set any other.
const extracted = "*"

func (s *scanner) named(name string) reference {
	ref := reference{name: name, variable: name}
	if s.Language == PHP && !strings.HasPrefix(name, "$") {
		ref.name = strings.ToLower(name)
		ref.value = s.globals[name]
		if builtins[PHP][ref.name] >= runsCommand {
			ref.value = constant(name) // old PHP takes a bare word for a string
		}
		return ref
	}
	if name == "$_SERVER" && s.peek(0).is(";") {
		s.fromRequest() // a copy, whose headers are not followed
	}
	if name == "$_SESSION" {
		return reference{value: s.fields[session], name: name, variable: session}
	}
	switch v, isSet := s.variables[name]; {
	case isSet:
		ref.value = v
	case slices.Contains(superglobals, name):
		ref.value = s.fromRequest()
	case s.Language == PHP:
		ref.value = s.variables[extracted]
	default:
		ref.value = s.globals[name]
	}
	return ref
}

func (s *scanner) member(of reference, name string) reference {
	ref := reference{value: of.value, name: name, method: true, receiver: of.variable}
	switch {
	case slices.Contains(requestMethods, name), strings.HasSuffix(of.name, "request") && slices.Contains(requestMembers, name):
		ref.value = s.fromRequest()
	case of.name == "$this" || of.name == "this" || of.name == "self":
		ref.variable = "." + name
		ref.value = s.fields[ref.variable]
	case s.Language == Python && of.name != "" && of.text == "" && !of.constant:
		ref.name, ref.method = of.name+"."+name, of.method
		ref.variable = ref.name
		ref.value = s.variables[ref.name]
	case s.Language == PHP && !s.peek(0).is("("):
		ref.variable = of.variable + "->" + name
		ref.value = either(s.scopeOf(ref.variable)[ref.variable], of.part())
		if s.isSmall {
			ref.container = "." + name // the object may be of one of the page's own classes
		}
	}
	return ref
}

func (s *scanner) index(of reference, keys []value) reference {
	key := argument(keys, 0)
	switch {
	case of.name == "$GLOBALS" && key.constant:
		ref := s.named("$" + key.text)
		ref.value = either(ref.value, s.globals[ref.variable])
		return ref
	case slices.Contains(environments, of.name):
		return reference{value: s.fromEnvironment(key)}
	case len(keys) == 0 && s.Language == JSP:
		return of
	case len(keys) == 0:
		return reference{variable: of.variable}
	}
	ref := reference{value: of.part()}
	if s.isSmall && !key.constant {
		ref.container = of.variable
	}
	if !key.constant {
		return ref
	}
	if n, err := strconv.Atoi(key.text); err == nil && n >= 0 && len(keys) == 1 {
		if n < len(of.items) {
			ref.value = of.items[n]
		} else if of.constant && n < len(of.text) {
			ref.value = disguised(of.text[n : n+1])
		}
	} else if of.items != nil {
		ref.value = ref.remarked(request, derived) // it may be another of the items
	}
	if of.variable != "" && len(key.text) < maxName {
		ref.variable = of.variable + "[" + key.text + "]"
		if v, isSet := s.scopeOf(ref.variable)[ref.variable]; isSet {
			ref.value = v
		}
	}
	return ref
}

func (s *scanner) fromEnvironment(key value) value {
	isHeader := strings.HasPrefix(key.text, "HTTP_") && !strings.HasSuffix(key.text, "_PROXY")
	if isHeader || key.text == "QUERY_STRING" || key.text == "PATH_INFO" || key.text == "wsgi.input" {
		return s.fromRequest()
	}
	return value{}
}

func (s *scanner) scopeOf(variable string) scope {
	if strings.HasPrefix(variable, ".") {
		return s.fields
	}
	return s.variables
}

// assign keeps a variable's taint where a default may or may not replace it.
func (s *scanner) assign(variable string, v value, mayNotRun bool) value {
	if strings.HasPrefix(variable, ".") {
		s.setField(variable, v)
	} else if !mayNotRun || !v.constant || s.variables[variable].taint() == "" {
		s.variables[variable] = v
	}
	return v
}

// check notes that a variable was tested, as against a list of allowed values.
func (s *scanner) check(variable string) {
	if v := s.variables[variable]; v.taint() != "" {
		s.variables[variable] = v.afterCheck()
	}
}
