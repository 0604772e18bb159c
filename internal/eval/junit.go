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

// JUnit gives a report with one test case per task, which is the unit that the gate judges.
func JUnit(settings *Settings, summaries []TaskSummary, minScore float64) ([]byte, error) {
	suite := junitSuite{Name: "postmortem", Tests: len(summaries)}
	for _, s := range summaries {
		test := junitCase{Name: s.Task, Class: "postmortem." + settings.Policy}
		if s.Mean != nil {
			test.Output = fmt.Sprintf("mean %v over %d episodes; 95%% interval %v to %v", *s.Mean, s.Episodes, s.CI95[0], s.CI95[1])
		}
		if gate := s.Gate(settings, minScore); gate.Unfinished != "" {
			test.Error, suite.Errors = &junitProblem{gate.Unfinished}, suite.Errors+1
		} else if gate.BelowMinimum != "" {
			test.Failure, suite.Failures = &junitProblem{gate.BelowMinimum}, suite.Failures+1
		}
		suite.Cases = append(suite.Cases, test)
	}
	body, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, body), err
}
