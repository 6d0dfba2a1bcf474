package rows

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"hcilab/internal/analysis/summary"
)

// steady is how long after its last VM began the load's rate settled, warm-up included.
// A load that is too short to tell is not unsettled.
func steady(rates []float64) (seconds *float64, unsettled bool) {
	const leastSeconds = 10
	if len(rates) < leastSeconds {
		return nil, false
	}
	if i, ok := settles(rates); ok {
		return summary.Known(float64(i)), false
	}
	return nil, true
}

// settles finds the second from which a moving mean of the rates stays within a
// band about the mean of their last quarter. The band is a tenth of that mean,
// or wider for a noisy series. It is not ok if the second half still trends.
func settles(rates []float64) (int, bool) {
	n := len(rates)
	width := max(n/50, 1)
	smooth := make([]float64, n-width+1)
	var sum float64
	for i, rate := range rates {
		if sum += rate; i >= width {
			sum -= rates[i-width]
		}
		if i >= width-1 {
			smooth[i-width+1] = sum / float64(width)
		}
	}
	tail := len(smooth) * 3 / 4
	level, noise := stat.MeanStdDev(smooth[tail:], nil)
	band := min(max(0.1*level, 4*noise), 0.3*level)
	from := len(smooth)
	for from > 0 && math.Abs(smooth[from-1]-level) <= band {
		from--
	}
	_, _, trend := Drift(rates[min(max(from, n/2), n):])
	if from > 0 {
		from += width / 2
	}
	// A series that only just arrives at its final level may be passing through it.
	return from, level > 0 && from <= tail*8/9 && !trend
}

// Drift compares the mean of the last third of a series with that of the first.
// It is a trend if they differ by a tenth, and by more than the series' noise.
func Drift(rates []float64) (first, last float64, trend bool) {
	const batches, third, mostDrift = 12, 4, 0.1
	if len(rates) < batches {
		return 0, 0, false
	}
	// Neighbouring seconds are correlated; means of batches are much less so.
	var xs, means [batches]float64
	for i := range batches {
		xs[i], means[i] = float64(i), stat.Mean(rates[i*len(rates)/batches:(i+1)*len(rates)/batches], nil)
	}
	first, last = stat.Mean(means[:third], nil), stat.Mean(means[batches-third:], nil)
	// The noise is taken about a line through the later batches, where a cache has done most of its warming.
	alpha, beta := stat.LinearRegression(xs[third:], means[third:], nil, false)
	var squares float64
	for i := third; i < batches; i++ {
		off := means[i] - alpha - beta*xs[i]
		squares += off * off
	}
	noise := math.Sqrt(squares / (batches - third - 2))
	change := math.Abs(last - first)
	return first, last, change > mostDrift*max(first, last) && change > 3*noise
}
