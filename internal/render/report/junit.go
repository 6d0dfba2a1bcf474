package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
)

type junitCounts struct {
	Name     string  `xml:"name,attr"`
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Time     float64 `xml:"time,attr"`
}

type junitSuite struct {
	junitCounts
	Skipped    int             `xml:"skipped,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
	Out        string          `xml:"system-out"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
	Out     string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes a test case for the run, each expectation and each critical finding. It has a
// failure exactly when the summary has not Passed.
func JUnit(w io.Writer, s *summary.Summary) error {
	return JUnitOf(w, s.Name, []Tested{{Name: s.Name, Summary: s}})
}

// Tested is a run under a name or, without a Summary, why there is none.
type Tested struct {
	Name    string
	Summary *summary.Summary
	Error   string
}

// JUnitOf writes a test suite for each of several runs.
func JUnitOf(w io.Writer, name string, runs []Tested) error {
	all := struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}{junitCounts: junitCounts{Name: name}}
	for _, run := range runs {
		suite := junitSuite{
			junitCounts: junitCounts{Name: run.Name, Tests: 1, Failures: 1},
			Cases:       []junitCase{{Class: run.Name, Name: completes, Failure: &junitMessage{Message: run.Error}}},
		}
		if run.Summary != nil {
			var err error
			if suite, err = junitOf(run.Name, run.Summary); err != nil {
				return err
			}
		}
		all.Suites, all.Tests, all.Failures, all.Time = append(all.Suites, suite), all.Tests+suite.Tests, all.Failures+suite.Failures, all.Time+suite.Time
	}
	out, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, out)
	}
	return err
}

const completes = "the run completes"

func junitOf(name string, s *summary.Summary) (junitSuite, error) {
	run := junitCase{Class: name, Name: completes}
	switch s.Status {
	case summary.Running:
		run.Skipped = &junitMessage{Message: trouble(s)}
	case summary.Failed:
		run.Failure = &junitMessage{Message: trouble(s)}
		for _, f := range s.Failures {
			run.Failure.Text += where(f.VM, f.Step) + ": " + f.Message + "\n"
		}
	}
	suite := junitSuite{junitCounts: junitCounts{Name: name}, Cases: []junitCase{run}, Properties: []junitProperty{
		{"run_id", s.RunID}, {"status", s.Status}, {"platform", s.Platform.Name}, {"emulated_cpu", fmt.Sprint(s.EmulatedCPU)},
	}}
	suite.Properties = append(suite.Properties, junitFigures(s)...)
	for _, e := range s.Expectations {
		c := junitCase{Class: name, Name: e.Result + ": " + e.Text, Out: e.Detail}
		if s.Fails(e) {
			c.Failure = &junitMessage{Message: e.Detail}
		} else if e.Verdict == summary.Unmeasured {
			c.Skipped = &junitMessage{Message: e.Detail}
		}
		suite.Cases = append(suite.Cases, c)
	}
	for _, f := range s.Findings {
		c := junitCase{Class: name, Name: "no critical finding: " + f.ID}
		switch {
		case f.Stands():
			c.Failure = &junitMessage{Message: f.Title + ". " + f.Seen, Text: f.Why + "\n" + f.Fix + "\n"}
		case f.Accepted:
			c.Skipped = &junitMessage{Message: "The blueprint accepts it. " + f.Seen}
		default:
			continue
		}
		suite.Cases = append(suite.Cases, c)
	}
	for _, c := range suite.Cases {
		if suite.Tests++; c.Failure != nil {
			suite.Failures++
		} else if c.Skipped != nil {
			suite.Skipped++
		}
	}
	if s.StartedAt != nil && s.EndedAt != nil {
		suite.Time = s.EndedAt.Sub(*s.StartedAt).Seconds()
	}
	var table strings.Builder
	err := Table(&table, s)
	suite.Out = table.String()
	return suite, err
}

// junitFigures gives each known figure of each row, and of what each action did to it, as a property.
func junitFigures(s *summary.Summary) (all []junitProperty) {
	figures := append(figure.All(), s.MetricFigures()...)
	for i, row := range s.Results {
		for _, v := range s.Views(&s.Results[i]) {
			of := row.Name
			if v.Action != nil {
				of += " " + v.Side + " after " + v.Action.Name
			}
			for _, f := range figures {
				switch r := v.Read(f); {
				case r.NotReached:
					all = append(all, junitProperty{of + ": " + f.Name, notReached})
				case r.Bucket != nil:
					all = append(all, junitProperty{of + ": " + f.Name, cellNumber(&r.Bucket.Low) + " to " + cmp.Or(cellNumber(r.Bucket.High), "any")})
				case r.Value != nil:
					all = append(all, junitProperty{of + ": " + f.Name, cellNumber(r.Value)})
				}
			}
		}
	}
	return all
}
