package chart

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAnyValuesDrawWithoutANonNumber(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pool := []float64{0, 0, 1, 1, -3, 1e-9, 0.004, 17, 1e12, math.NaN(), math.Inf(1)}
	some := func(n int) (values []float64) {
		for range n {
			values = append(values, pool[random.IntN(len(pool))])
		}
		return values
	}
	for range 400 {
		n := random.IntN(5)
		c := Chart{
			X: Axis{Log: random.IntN(3) == 0, time: random.IntN(2) == 0}, Y: Axis{Log: random.IntN(2) == 0},
			Series: []Series{{X: some(n), Y: some(n), Low: some(n), High: some(n), Style: Style(random.IntN(5))}},
			Bands:  []Band{{From: 0, To: 2}}, Marks: []Mark{{At: 1}}, Levels: []Mark{{At: some(1)[0]}},
		}
		out, err := c.HTML()
		if err != nil || strings.Contains(string(out), "NaN") || strings.Contains(string(out), "Inf") || (out == "") != (len(c.shown()) == 0) {
			t.Fatalf("%+v gave %s, %v", c, out, err)
		}
	}
}

func TestAnUnknownValueBreaksTheLine(t *testing.T) {
	out, err := Chart{Series: []Series{{X: []float64{1, 2, 3, 4, 5}, Y: []float64{1, 0, math.NaN(), 2, 1}, Color: Blue}}}.HTML()
	if lines := strings.Count(string(out), "stroke:#2563C9"); err != nil || lines != 2 {
		t.Errorf("%d lines, %v", lines, err)
	}
}
