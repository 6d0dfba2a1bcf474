package hist

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMergedQuantilesMatchEveryValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var all []uint64
	var merged Histogram
	for _, typical := range []float64{8e9, 4e5, 50, 3e7} {
		var own, stored Histogram
		for range 1 + random.IntN(5000) {
			ns := uint64(typical * math.Exp(random.NormFloat64()))
			own.Add(ns, 1)
			all = append(all, ns)
		}
		text, _ := own.MarshalText()
		if err := stored.UnmarshalText(text); err != nil {
			t.Fatal(err)
		}
		merged.Merge(&stored)
	}
	slices.Sort(all)
	if merged.Count() != uint64(len(all)) {
		t.Fatalf("counted %d of %d", merged.Count(), len(all))
	}
	for _, q := range []float64{0.001, 0.25, 0.5, 0.95, 0.99, 0.999, 1} {
		want := float64(all[int(math.Ceil(q*float64(len(all))))-1])
		if got := float64(merged.Quantile(q)); math.Abs(got-want) > want/128 {
			t.Errorf("quantile %v is %v, want %v", q, got, want)
		}
	}
}

func TestBucketsAreFios(t *testing.T) {
	for _, ns := range []uint64{0, 127, 129, 1004, 20096, 1003520, 17112760320} {
		var h Histogram
		if h.Add(ns, 1); h.Quantile(1) != ns {
			t.Errorf("fio's bin %d became %d", ns, h.Quantile(1))
		}
	}
}

func TestRankIsNotRoundedUp(t *testing.T) {
	var h Histogram
	h.Add(10, 7)
	h.Add(100, 93)
	if got := h.Quantile(0.07); got != 10 {
		t.Errorf("got %d", got)
	}
}

func TestDamagedTextIsRefused(t *testing.T) {
	for _, text := range []string{"!", "AQ", "//8DAQ"} {
		if err := new(Histogram).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestAddEvenlyIsAddingEach(t *testing.T) {
	for _, c := range [][3]float64{{0, 8e9, 800}, {10, 200, 5000}, {1e6, 5e7, 100_000}, {7e6, 7e6, 9}, {1, 2, 0}} {
		var got, want Histogram
		got.AddEvenly(c[0], c[1], uint64(c[2]))
		for i := range int(c[2]) {
			want.Add(uint64(c[0]+(float64(i)+0.5)*(c[1]-c[0])/c[2]), 1)
		}
		for _, q := range []float64{0, 0.1, 0.5, 0.99, 1} {
			if got.Count() != want.Count() || got.Quantile(q) != want.Quantile(q) || got.Top() != want.Quantile(1) {
				t.Errorf("%v: %d at %g of %d, want %d of %d", c, got.Quantile(q), q, got.Count(), want.Quantile(q), want.Count())
			}
		}
	}
}

func TestOneThatWasReadIsLikeAnyOther(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		var own, read Histogram
		for range random.IntN(30) {
			own.Add(random.Uint64N(1<<random.IntN(50)), random.Uint64N(400))
		}
		text, _ := own.MarshalText()
		if err := read.UnmarshalText(text); err != nil {
			t.Fatal(err)
		}
		ns := random.Uint64N(1 << random.IntN(60))
		for _, change := range []func(*Histogram){func(*Histogram) {}, func(h *Histogram) { h.Add(ns, 2) }, func(h *Histogram) { h.Merge(h) }} {
			change(&own)
			change(&read)
			want, _ := own.MarshalText()
			got, _ := read.MarshalText()
			if !slices.Equal(got, want) || read.Count() != own.Count() || read.Top() != own.Quantile(1) || read.Quantile(0.5) != own.Quantile(0.5) {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}
