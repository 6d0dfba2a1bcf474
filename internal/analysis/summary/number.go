package summary

import (
	"math"
	"strconv"
)

// Known is nil for what is not a finite number.
func Known(x float64) *float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return &x
}

// Brief keeps four digits, which is enough to draw.
func Brief(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 4, 64), 64)
	return x
}

// Value is NaN for a figure that is not known.
func Value(x *float64) float64 {
	if x == nil {
		return math.NaN()
	}
	return *x
}

// OrZero is 0 for a figure that is not known.
func OrZero(x *float64) float64 {
	if x == nil {
		return 0
	}
	return *x
}
