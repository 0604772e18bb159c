package eval

import (
	"encoding/xml"
	"fmt"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
}

// JUnit gives a report with one test case per gate.
func JUnit(settings *Settings, gates []Gate) ([]byte, error) {
	suite := junitSuite{Name: "postmortem", Tests: len(gates)}
	for _, gate := range gates {
		test := junitCase{Name: gate.Name, Class: "postmortem." + settings.Policy, Output: gate.Figures}
		if gate.Unfinished != "" {
			test.Error, suite.Errors = &junitProblem{gate.Unfinished}, suite.Errors+1
		} else if gate.Failed != "" {
			test.Failure, suite.Failures = &junitProblem{gate.Failed}, suite.Failures+1
		}
		suite.Cases = append(suite.Cases, test)
	}
	body, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, body), err
}
