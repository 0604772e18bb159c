package taint

import (
	"regexp"
	"strconv"
	"strings"
)

// runsByReflection matches the classes and methods that a page looks up by name in order to run something.
var runsByReflection = regexp.MustCompile(`^(java\.lang\.(Runtime|ProcessBuilder|ProcessImpl|UNIXProcess)|javax\.script\.\w+|exec|forkAndExec|defineClass)$`)

// applyJava knows reflection, class loaders, sessions and collections.
func (s *scanner) applyJava(ref reference, arguments []value, at Place) (result value, known bool) {
	first, all := argument(arguments, 0), either(arguments...)
	switch ref.name {
	case "forName", "loadClass", "getMethod", "getDeclaredMethod":
		s.lookUp(ref.name, first, at)
	case "invoke", "newInstance":
		if s.reflects && all.taint() != "" {
			s.reach(sink{at, "a method that it finds by reflection", runsCommand, all.taint()})
		}
	case "Expression", "Statement":
		if method := argument(arguments, 1); runsByReflection.MatchString(method.text) {
			s.reach(sink{at, method.text, runsCommand, all.taint()})
		}
	case "URLClassLoader":
		s.reach(sink{at, ref.name, runsCode, all.taint()})
	case "setAttribute", "putValue":
		s.store(session, argument(arguments, 1))
	case "getAttribute":
		return s.fields[session], true
	case "add", "addAll", "put", "write":
		s.store(ref.receiver, all)
	case "getBytes", "toCharArray", "toString":
		return ref.value, ref.constant
	case "reverse":
		return s.transform("strrev", []value{ref.value}), ref.constant
	default:
		return value{}, false
	}
	return passedThrough(arguments), true
}

func (s *scanner) lookUp(how string, name value, at Place) {
	switch {
	case name.constant && runsByReflection.MatchString(name.text):
		s.reflects = true
		if name.disguised {
			s.sign(HiddenCall, at)
		}
	case strings.HasPrefix(name.text, "$$BCEL$$"):
		// Such a name holds the class itself.
		s.reach(sink{at, how, runsCode, name.taint()})
		s.sign(Packed, at)
	case name.text == request && how == "forName":
		s.namesClass = true
	case name.text == request && s.namesClass:
		s.reflects = true
	}
}

// fromCharacterCodes reads a list such as {101, 120, 101, 99}.
func fromCharacterCodes(items []value) (text value, known bool) {
	var codes []byte
	for _, item := range items {
		code, err := strconv.ParseUint(item.text, 0, 8)
		if err != nil {
			return value{}, false
		}
		codes = append(codes, byte(code))
	}
	return disguised(string(codes)), len(codes) > 1
}

// escapedLetter matches a letter written as Java's compiler allows anywhere, and as no one needs to.
var escapedLetter = regexp.MustCompile(`\\u+00[46][1-9a-fA-F]|\\u+00[57][0-9aA]`)

var escapedASCII = regexp.MustCompile(`\\u+00[2-7][0-9a-fA-F]`)

// unescapeJava undoes the escapes of a page that hides its letters, and gives the place of the first.
func unescapeJava(text string) (plain string, first *Place) {
	const many = 8
	if !strings.Contains(text, `\u`) {
		return text, nil
	}
	found := escapedLetter.FindAllStringIndex(text, many)
	if len(found) < many {
		return text, nil
	}
	plain = escapedASCII.ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[len(escape)-2:], 16, 8)
		return string(rune(code))
	})
	return plain, &Place{Offset: found[0][0]}
}
