// Package record defines what a run leaves in the bucket, and reads it back.
//
// Keys here are relative to the run's folder, "<prefix>/runs/<run id>/". Markers
// are written once, after the data that they vouch for. Times are the store's.
package record

import "fmt"

// Format is the format of stored results. The stored plan carries it.
const Format = 1

// Keys and folders of a run.
const (
	RunsFolder = "runs/"

	PlanKey    = "plan.json"    // plan.Plan
	StopKey    = "stop.json"    // Stop
	SummaryKey = "summary.json" // a cache, rebuilt from the rest
	ReportKey  = "report.html"  // likewise; written after SummaryKey
	// PublishedKey tells the rest of the fleet that a VM has dealt with the report.
	PublishedKey = "published.json"
	// ProbeKey is written by hcilab, to see that the store takes writes before it blames a VM for silence.
	ProbeKey = "probe.json"

	FactsFolder      = "facts/"      // Facts, by VM
	HeartbeatsFolder = "heartbeats/" // Heartbeat, by VM; rewritten all the time
	FailedFolder     = "failed/"     // Failure, by who reported it
	FinishedFolder   = "finished/"   // a VM has uploaded all that it ever will
	StartsFolder     = "starts/"     // Start, by step
)

// RunFolder is the folder of one run.
func RunFolder(runID string) string { return RunsFolder + runID + "/" }

// VMKey is a VM's object in one of the folders that hold one for each VM.
func VMKey(folder, vm string) string { return folder + vm + ".json" }

// ImageKey holds the manifest whose SHA-256 is Facts.Image.
func ImageKey(sum string) string { return "images/" + sum + ".json" }

// StartKey holds a step's Start. Steps count from 0.
func StartKey(step int) string { return fmt.Sprintf("%s%03d.json", StartsFolder, step) }

// ArrivedFolder holds a marker for each VM that is ready for a step, which
// also says that it has uploaded all of the step before.
func ArrivedFolder(step int) string { return fmt.Sprintf("arrived/%03d/", step) }

// LeftFolder holds a marker for each VM that has no more to do in a step that has no duration.
func LeftFolder(step int) string { return fmt.Sprintf("left/%03d/", step) }

// EndKey holds a Start once all those markers are there. The fleet may then prepare the next step.
func EndKey(step int) string { return fmt.Sprintf("ends/%03d.json", step) }

// StepFolder holds one VM's data for one step, in a folder for each attempt.
// It has none for a step in which the VM was idle.
func StepFolder(step int, vm string) string { return fmt.Sprintf("steps/%03d/%s/", step, vm) }

// ShelfFolder holds what a VM's tools keep in the bucket, such as verify's watermarks.
func ShelfFolder(vm string) string { return "shelf/" + vm + "/" }

// AttemptFolder holds what a VM recorded in a step during one boot, from 1.
func AttemptFolder(step int, vm string, attempt int) string {
	return fmt.Sprintf("%s%d/", StepFolder(step, vm), attempt)
}

// Names within an AttemptFolder.
const (
	ResultName   = "result.json" // Result; missing if the VM was killed
	SeriesFolder = "series/"     // chunks of Line, in order of name
	RawFolder    = "raw/"        // the tool's own output, untouched, in a folder for each entry
)

// SeriesName is the name of a chunk of the series.
func SeriesName(chunk int) string { return fmt.Sprintf("%s%06d.jsonl.gz", SeriesFolder, chunk) }
