package unit

import (
	"math"
	"testing"
)

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{Count(0), "0"}, {Count(0.012345), "0.0123"}, {Count(99.96), "100"}, {Count(1234567.8), "1,234,568"}, {Count(math.NaN()), Unknown},
		{Short(12500), "12.5k"}, {Short(999_999), "1M"},
		{Bytes(3 << 29), "1.5 GiB"}, {BytesPerS(1.25e9), "1.25 GB/s"}, {BytesPerS(0), "0 B/s"},
		{Ms(12345), "12,345 ms"}, {Percent(7.549), "7.5%"}, {Change(12), "+12%"}, {Change(-0.01), "0%"}, {Change(-3), "-3%"},
		{Seconds(0.25), "0.25s"}, {Seconds(59.99), "1m"}, {Seconds(7505), "2h5m5s"}, {Seconds(math.NaN()), Unknown},
		{Of(Count, nil), Unknown}, {Plural(1, "VM"), "1 VM"}, {Plural(1000, "VM"), "1,000 VMs"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
