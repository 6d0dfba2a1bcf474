package answer

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/figure"
	"hcilab/internal/figure/unit"
)

// disks tells what each role's disks took during a row, if the blueprint asks for that.
func disks(s *summary.Summary, row *summary.Row) string {
	if row.Window == nil || !slices.Contains(s.Asked(row), figure.DiskIO) {
		return ""
	}
	var told []string
	for _, d := range s.StepOf(row).Devices {
		var iops, bytes []float64
		for i, at := range d.Seconds {
			if d.Group == row.Group && at >= row.Window.FromS && at <= row.Window.ToS && !math.IsNaN(d.IOPS[i]) {
				iops, bytes = append(iops, d.IOPS[i]), append(bytes, d.ReadBytesPerS[i]+d.WriteBytesPerS[i])
			}
		}
		if len(iops) > 0 {
			told = append(told, fmt.Sprintf("The %s disks took %s IOPS and %s, in bursts of up to %s.",
				d.Role, unit.Count(stat.Mean(iops, nil)), unit.BytesPerS(stat.Mean(bytes, nil)), unit.BytesPerS(slices.Max(bytes))))
		}
	}
	return sentences(told...)
}
