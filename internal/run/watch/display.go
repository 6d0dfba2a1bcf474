package watch

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"hcilab/internal/render/plain"
)

// reminder is how often plain lines repeat when only the figures change.
const reminder = 15 * time.Second

// Display shows progress: as bars that are redrawn on a terminal, and as plain
// lines anywhere else. It is safe for concurrent use.
type Display struct {
	out, notes io.Writer
	asJSON     bool
	// width is nil except on a terminal.
	width func() int

	mu      sync.Mutex
	drawn   int // lines of bars on the screen
	topic   string
	printed time.Time
}

// NewDisplay shows progress on out.
func NewDisplay(out io.Writer) *Display {
	d := &Display{out: out, notes: out}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		d.width = func() int {
			if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
				return width
			}
			return 80
		}
	}
	return d
}

// NewJSONDisplay writes each Progress to out as a line of JSON, and all else to notes.
func NewJSONDisplay(out, notes io.Writer) *Display {
	return &Display{out: out, notes: notes, asJSON: true}
}

// Say prints a line that stays.
func (d *Display) Say(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draw()
	fmt.Fprintln(d.notes, plain.Line(text))
}

// Clear takes the bars off the screen.
func (d *Display) Clear() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draw()
}

// Show shows a run's progress.
func (d *Display) Show(g Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.asJSON:
		_ = json.NewEncoder(d.out).Encode(g) // like the text, it is only a display
	case d.width == nil:
		d.line(fmt.Sprint(g.Step, g.Stage, g.Working > 0, len(g.Late) > 0), g.At.UTC().Format(time.TimeOnly)+" "+g.String())
	case g.Stage == Ended:
		d.draw("The run has ended; waiting for its report")
	default:
		var done float64
		if g.StepDone != nil {
			done = *g.StepDone
		}
		whole := (float64(g.Step-1) + done) / float64(g.Steps)
		if g.Stage == Arriving {
			done, whole = float64(g.Joined)/float64(g.VMs), 0
		}
		d.draw(
			g.stepText(),
			"step "+d.bar(done)+" "+join(", ", g.stageText(), g.stepLeftText()),
			"run  "+d.bar(whole)+" "+g.runLeftText(),
			g.ratesText(), g.lateText(),
		)
	}
}

// Print shows a run's progress once and for all.
func (d *Display) Print(g Progress) {
	if d.asJSON {
		d.Show(g)
	} else {
		d.Say(g.String())
	}
}

// Copied shows how far a download has got.
func (d *Display) Copied(done, total int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	text := fmt.Sprintf("%s of %s", humanize.Bytes(uint64(done)), humanize.Bytes(uint64(total)))
	switch {
	case d.asJSON:
	case d.width == nil:
		if d.topic != "fetch" {
			text = humanize.Bytes(uint64(total))
		}
		d.line("fetch", "Fetching "+text)
	case done == total:
		d.draw()
	case time.Since(d.printed) > 100*time.Millisecond:
		d.printed = time.Now()
		d.draw("fetch " + d.bar(float64(done)/float64(total)) + " " + text)
	}
}

// line prints text if its topic is new, or has not been printed for a while.
func (d *Display) line(topic, text string) {
	if topic != d.topic || time.Since(d.printed) >= reminder {
		d.topic, d.printed = topic, time.Now()
		fmt.Fprintln(d.out, text)
	}
}

func (d *Display) bar(share float64) string {
	width := min(max(d.width()-50, 10), 40)
	full := min(max(int(share*float64(width)+0.5), 0), width)
	return "[" + strings.Repeat("=", full) + strings.Repeat(" ", width-full) + "]"
}

// draw replaces the bars. Lines are cut to the width, as one that wrapped would be left behind.
func (d *Display) draw(lines ...string) {
	var frame strings.Builder
	if d.drawn > 0 {
		fmt.Fprintf(&frame, "\r\x1b[%dA\x1b[J", d.drawn)
	}
	d.drawn = 0
	for _, line := range lines {
		if line != "" {
			fmt.Fprintf(&frame, "%.*s\n", max(d.width()-1, 1), line)
			d.drawn++
		}
	}
	if frame.Len() > 0 {
		fmt.Fprint(d.out, frame.String())
	}
}
