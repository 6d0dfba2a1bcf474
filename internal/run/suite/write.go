package suite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"hcilab/internal/analysis/compare"
	"hcilab/internal/analysis/summary"
	"hcilab/internal/record"
	"hcilab/internal/render/decision"
	"hcilab/internal/render/report"
	"hcilab/internal/store"
)

// Written is what a suite leaves.
type Written struct {
	Decision *compare.Decision
	// Document and JUnit are paths.
	Document, JUnit string
	// Failed names the runs that could not be made, or did not pass.
	Failed []string
}

func (r *runner) write(ctx context.Context, jobs []job) (*Written, error) {
	const documentFile, junitFile = "decision.html", "junit.xml"
	w := &Written{Document: filepath.Join(r.sitting.dir, documentFile), JUnit: filepath.Join(r.sitting.dir, junitFile)}
	var entries []compare.Entry
	var tests []report.Tested
	links := map[string]string{}
	for _, j := range jobs {
		if len(entries) == 0 || entries[len(entries)-1].Name != j.Name {
			entries = append(entries, compare.Entry{Name: j.Name, Runs: make([][]*summary.Summary, len(r.sites)), Errors: make([][]string, len(r.sites))})
		}
		e, side, o := entries[len(entries)-1], slices.Index(r.sites, j.site), r.sitting.Done[j.key()]
		test := report.Tested{Name: fmt.Sprintf("%s, round %d", j.pairing, j.round), Error: cmp.Or(o.Error, "the suite ended before this run")}
		if o.RunID != "" {
			var err error
			if test.Summary, err = r.read(ctx, o.RunID); err != nil {
				test.Error = err.Error()
			}
		}
		if test.Summary != nil {
			e.Runs[side], links[o.RunID] = append(e.Runs[side], test.Summary), "../../"+o.RunID+"/"+record.ReportKey
		} else {
			e.Errors[side] = append(e.Errors[side], test.Error)
		}
		if tests = append(tests, test); test.Summary == nil || !test.Summary.Passed() {
			w.Failed = append(w.Failed, test.Name)
		}
	}
	var junit, page bytes.Buffer
	if err := cmp.Or(report.JUnitOf(&junit, r.Name, tests), store.Dir(r.sitting.dir).Put(ctx, junitFile, junit.Bytes())); err != nil {
		return nil, err
	}
	var err error
	if w.Decision, err = compare.Decide(r.sideNames(), entries, compare.Options{}); err == nil {
		err = decision.HTML(&page, w.Decision, decision.Heading{Title: r.Name, Description: r.Description, Links: links})
	}
	if err != nil {
		return nil, err
	}
	return w, errors.Join(store.Dir(r.sitting.dir).Put(ctx, documentFile, page.Bytes()), store.PutJSON(ctx, store.Dir(r.sitting.dir), "decision.json", w.Decision))
}
