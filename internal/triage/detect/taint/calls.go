package taint

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/shell"
)

// effect is what a function of the language does with its arguments.
type effect int

const (
	// cleans gives what cannot be a command: a number, a quoted word, a hash.
	cleans effect = iota + 1
	// keeps gives its arguments back, changed in a way that a request can plan for.
	keeps
	// checks tests a variable against what is allowed, and matches against a regular expression.
	checks
	matches
	reads
	connects
	formats
	runsCommand
	// runsProgram takes a list of arguments, unless it is told to use a shell.
	runsProgram
	runsCode
	// runsTemplate and its like run code only when they are abused.
	runsTemplate
	// callsFirst and callsSecond call the function that an argument names.
	callsFirst
	callsSecond
)

func effects(table map[effect]string) map[string]effect {
	byName := map[string]effect{}
	for effect, names := range table {
		for name := range strings.FieldsSeq(names) {
			byName[name] = effect
		}
	}
	return byName
}

var builtins = map[Language]map[string]effect{
	PHP: effects(map[effect]string{
		cleans: "escapeshellarg intval floatval boolval absint abs round floor ceil count strlen md5 sha1 crc32 hash bin2hex base64_encode urlencode rawurlencode isset empty " +
			"number_format ip2long date strtotime var_export sanitize_key realpath",
		keeps: "base64_decode urldecode rawurldecode hex2bin str_rot13 strrev gzinflate gzuncompress gzdecode convert_uudecode stripslashes stripcslashes trim ltrim rtrim strtolower strtoupper " +
			"substr str_replace str_ireplace strtr implode join explode json_decode html_entity_decode htmlspecialchars_decode htmlspecialchars strip_tags strval pack chr iconv mb_convert_encoding " +
			"openssl_decrypt mcrypt_decrypt substr_replace ucfirst lcfirst reflectionfunction reset end current array_pop array_shift array_values wp_unslash fgets fread stream_get_contents socket_read addslashes basename",
		checks:      "in_array is_numeric ctype_digit ctype_alnum ctype_alpha ctype_xdigit array_key_exists filter_var escapeshellcmd",
		matches:     "preg_match",
		reads:       "getallheaders apache_request_headers",
		connects:    "fsockopen pfsockopen stream_socket_client socket_connect socket_create",
		formats:     "sprintf",
		runsCommand: "system exec shell_exec passthru popen expect_popen",
		runsProgram: "proc_open pcntl_exec",
		runsCode:    "eval assert create_function",
		callsFirst:  "call_user_func call_user_func_array array_map register_shutdown_function register_tick_function forward_static_call forward_static_call_array",
		callsSecond: "array_filter array_walk array_walk_recursive array_reduce usort uasort uksort preg_replace_callback iterator_apply",
	}),
	JSP: effects(map[effect]string{
		cleans:      "parseInt parseLong parseDouble parseBoolean length equals",
		keeps:       "String decode decodeBuffer parseBase64Binary doFinal valueOf InputStreamReader BufferedReader StringBuilder StringBuffer",
		checks:      "contains matches containsKey",
		connects:    "Socket ServerSocket",
		formats:     "format",
		runsProgram: "exec ProcessBuilder command",
		runsCode:    "eval defineClass",
	}),
	Python: effects(map[effect]string{
		cleans:       "int float bool len quote shlex.quote pipes.quote shlex.join secure_filename ipaddress.ip_address ip_address uuid.UUID ast.literal_eval",
		keeps:        "str bytes compile b64decode urlsafe_b64decode unhexlify fromhex decompress unquote unquote_plus parse_qs shlex.split json.loads codecs.decode",
		matches:      "re.match re.fullmatch",
		connects:     "socket.socket socket socket.create_connection connect",
		runsCommand:  "os.system system os.popen popen getoutput getstatusoutput create_subprocess_shell",
		runsProgram:  "subprocess.run subprocess.call run call check_call check_output Popen pty.spawn os.execl os.execv os.execve os.execvp",
		runsCode:     "eval exec",
		runsTemplate: "render_template_string pickle.loads marshal.loads",
	}),
}

// effectOf knows a Python function by its last name alone only where that name is not a common one.
func (s *scanner) effectOf(ref reference) (name string, does effect) {
	table := builtins[s.Language]
	if s.Language == JSP || !ref.method && table[ref.name] != 0 {
		return ref.name, table[ref.name]
	}
	if s.Language == PHP {
		return ref.name, 0
	}
	name = ref.name[strings.LastIndexByte(ref.name, '.')+1:]
	if slices.Contains([]string{"run", "call", "eval", "exec", "compile", "socket"}, name) {
		return name, 0
	}
	return name, table[name]
}

func (s *scanner) call(ref reference, first token) value {
	at := s.placeOf(first)
	site := callSite{firstName: s.peek(1).text, secondName: s.peek(3).text}
	outside := s.usesShell
	s.usesShell = false
	site.arguments = s.bracketed()
	site.lastName = s.peek(-2).text
	site.usesShell = s.usesShell
	s.usesShell = outside
	if s.Language == Python {
		s.routed = s.routed || strings.HasSuffix(ref.name, ".route") && !strings.Contains(argument(site.arguments, 0).text, "<int:")
	}
	if isComputed := ref.name == "" || ref.name[0] == '$'; s.Language == PHP && isComputed && !ref.method {
		return s.callNamedBy(ref.value, site, at)
	}
	return s.apply(ref, site, at)
}

type callSite struct {
	arguments []value
	// The words that start the first two arguments and end the last. They may be variables.
	firstName, secondName, lastName string
	usesShell                       bool
}

// callNamedBy calls the function whose name is a value.
func (s *scanner) callNamedBy(name value, site callSite, at Place) value {
	if !s.descend() {
		return value{}
	}
	defer func() { s.depth-- }()
	if own := s.callableOf(name); own != nil {
		return s.applyOwn(own, site.arguments)
	}
	if name.constant && len(name.text) < maxName {
		plain := strings.ToLower(name.text)
		if does := builtins[PHP][plain]; does >= runsCommand && does <= runsCode && s.isHidden(name) {
			s.sign(HiddenCall, at)
		}
		return s.apply(reference{name: plain}, site, at)
	}
	given := either(site.arguments...)
	switch {
	case name.text == request && given.taint() == request:
		s.reach(sink{at, "a function that the request names", runsCode, request})
	case name.text == derived && given.taint() != "":
		noteFirst(&s.requestCall, at)
	case len(name.text) == 1 && strings.Contains(parameters, name.text):
		if s.inside != nil && len(s.inside.calls) < maxSinks {
			s.inside.calls = append(s.inside.calls, computedCall{at, name.text, argument(site.arguments, 0).pattern()})
		}
	case strings.Trim(name.pattern(), unknown) == "" && name.items == nil:
		noteFirst(&s.unknownCall, at)
		if given.text == request {
			noteFirst(&s.requestCall, at)
		}
	}
	return passedThrough(site.arguments)
}

// isHidden reports whether a name is encoded, or in a small page put together from pieces.
func (s *scanner) isHidden(name value) bool {
	return name.disguised || len(s.Text) <= smallPage && s.inOwnText() && !strings.Contains(s.Text, name.text)
}

// passedThrough is the result of a function that is not known.
func passedThrough(arguments []value) value {
	if taint := either(arguments...).taint(); taint == request || taint == derived {
		return marked(derived)
	}
	return value{}
}

func (s *scanner) apply(ref reference, site callSite, at Place) value {
	name, does := s.effectOf(ref)
	arguments := site.arguments
	first := argument(arguments, 0)
	if own := s.ownFunction(ref, name); own != nil && does < runsCommand {
		return s.applyOwn(own, arguments)
	}
	if slices.Contains(decoders, name) {
		s.noteDecoding(first)
	}
	switch does {
	case cleans:
	case keeps:
		return s.transform(name, append(arguments, ref.value))
	case checks:
		s.check(site.firstName)
		s.check(site.secondName)
		return first.afterCheck().part()
	case matches:
		s.match(site)
	case reads:
		return s.fromRequest()
	case connects:
		if name != "connect" || ref.taint() == socket {
			return s.connect(arguments)
		}
	case formats:
		return format(first, arguments[min(1, len(arguments)):])
	case runsCommand, runsTemplate:
		s.reach(sink{at, name, does, first.pattern()})
	case runsProgram:
		s.runProgram(name, site, at)
	case runsCode:
		s.runCode(name, arguments, at)
	case callsFirst:
		return s.callNamedBy(first, callSite{arguments: arguments[min(1, len(arguments)):]}, at)
	case callsSecond:
		return s.callNamedBy(argument(arguments, 1), callSite{arguments: []value{first.part()}}, at)
	default:
		return s.applyOther(ref, arguments, at)
	}
	return value{}
}

func (s *scanner) ownFunction(ref reference, name string) *function {
	if s.Language == PHP && ref.method {
		name = strings.ToLower(name)
		if method := s.functions["."+name]; method != nil || builtins[PHP][name] != 0 {
			return method
		}
	}
	return s.functions[name]
}

func (s *scanner) applyOwn(own *function, arguments []value) value {
	for _, sink := range own.sinks {
		sink.pattern = fill(sink.pattern, arguments).pattern()
		s.reach(sink)
	}
	for _, call := range own.calls {
		// Each is paid for, or functions that call each other by name could go on for ever.
		if !s.spend(maxPattern) {
			break
		}
		s.callNamedBy(fill(call.name, arguments), callSite{arguments: []value{fill(call.argument, arguments)}}, call.Place)
	}
	for _, set := range own.sets {
		if v := fill(set.pattern, arguments); v.taint() != "" {
			s.setField(set.name, v)
		}
	}
	if own.returns.constant {
		return own.returns
	}
	return fill(own.returns.pattern(), arguments)
}

// applyOther knows the functions that fit no class.
func (s *scanner) applyOther(ref reference, arguments []value, at Place) value {
	first, second := argument(arguments, 0), argument(arguments, 1)
	if s.Language == JSP {
		if result, known := s.applyJava(ref, arguments, at); known {
			return result
		}
	}
	if ref.method && s.Language == PHP {
		return s.applyPHPMethod(ref, arguments, at)
	}
	if ref.method {
		return s.applyMethod(ref, arguments)
	}
	if object, isOwn := s.construct(ref.name, arguments); isOwn {
		return object
	}
	switch ref.name {
	case "array":
		return list(arguments)
	case "define":
		if first.constant {
			s.globals[first.text] = second.remarked(parameters, unknown)
		}
	case "extract":
		s.variables[extracted] = first.part()
	case "file_get_contents", "fopen", "file":
		if first.text == "php://input" {
			return s.fromRequest()
		}
		s.fetches = s.fetches || s.inOwnText() && strings.HasPrefix(first.text, "http")
	case "curl_exec":
		s.fetches = s.fetches || s.inOwnText()
	case "tempnam":
		return concat(constant(ref.name), value{}) // a name that is known again where it is included
	case "filter_input":
		if len(arguments) == 2 {
			return s.fromRequest()
		}
	case "file_put_contents":
		if second.taint() == request && first.pattern() != unknown {
			s.written[first.pattern()] = true
		}
	case "mb_ereg_replace", "mb_eregi_replace":
		const optionsAt = 3
		if options := argument(arguments, optionsAt); options.constant && hasEvalFlag(options.text) {
			s.runCode(ref.name, []value{second}, at)
		}
		return passedThrough(arguments)
	case "preg_replace":
		if first.constant && hasEvalFlag(first.text) {
			s.runCode(ref.name, []value{second}, at)
		}
		return passedThrough(arguments)
	default:
		if slices.Contains(environments, ref.name) {
			return s.fromEnvironment(first)
		}
		return passedThrough(arguments)
	}
	return value{}
}

// allowsLittle matches a regular expression that starts with a class or a choice, and lets no space or wildcard in.
var allowsLittle = regexp.MustCompile(`^\W?\^?(\[\w|\[\\[wd]|\\[wd]|\((\?:)?\w+\|)([^.\s\\]|\\[^sSWD]|\.[\w\\-]*\])*$`)

// match takes a strict expression for a check. Web shells use loose ones to pick their commands apart.
func (s *scanner) match(site callSite) {
	const withGroups = 3
	if len(site.arguments) == withGroups && s.Language == PHP {
		s.variables[site.lastName] = site.arguments[1].part()
	}
	if allowsLittle.MatchString(argument(site.arguments, 0).pattern()) {
		s.check(site.lastName)
	}
}

func hasEvalFlag(expression string) bool {
	flags := expression[len(strings.TrimRight(expression, "imsxeuADSUX")):]
	return strings.Contains(flags, "e")
}

func (s *scanner) applyMethod(ref reference, arguments []value) value {
	switch {
	case ref.name == "format":
		return format(ref.value, arguments)
	case ref.name == "join" && ref.constant:
		return join(argument(arguments, 0).spread(), ref.text)
	case ref.name == "append" || ref.name == "concat":
		return concat(ref.value, argument(arguments, 0))
	case ref.taint() != "":
		return ref.part()
	}
	return passedThrough(arguments)
}

func (s *scanner) connect(arguments []value) value {
	const most = 4
	s.connects = true
	for _, v := range arguments {
		first := v.spread()
		if address := argument(first, 0); address.constant && len(address.text) < maxName && len(s.result.Hosts) < most {
			host := address.text[strings.LastIndexByte(address.text, '/')+1:]
			s.result.Hosts = append(s.result.Hosts, shell.Remotes("tcp://"+host)...)
		}
	}
	slices.Sort(s.result.Hosts)
	s.result.Hosts = slices.Compact(s.result.Hosts)
	return marked(socket)
}

func (s *scanner) include() value {
	at := s.placeOf(s.peek(-1))
	name := s.expression()
	s.weighInclude(name, at)
	s.hasCallbacks = s.hasCallbacks || strings.Trim(name.pattern(), allMarks) != ""
	switch {
	case name.text == "php://input" || s.written[name.pattern()]:
		s.reach(sink{at, "include", runsCode, request})
	case name.taint() != "":
		// A name under a folder that is not known is most often a plugin's, which the application has looked up.
		if !strings.HasPrefix(name.text, unknown) {
			s.reach(sink{at, "include", runsTemplate, name.pattern()})
		}
	case s.Read != nil && s.outer == nil && len(name.text) < maxName:
		// What is not known at the start of a path is most often the page's own folder.
		rest := strings.TrimPrefix(name.pattern(), unknown)
		if rest == "" || strings.Contains(rest, unknown) {
			break
		}
		if at.Included = rest; !name.constant || !path.IsAbs(rest) {
			at.Included = path.Join(path.Dir(s.Path), rest)
		}
		s.runNested(s.Read(at.Included, s.budget), true, at)
	}
	return value{}
}
