package table

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"hcilab/internal/analysis/stats"
)

func TestTheSameTableInManyForms(t *testing.T) {
	want := []stats.Point{{N: 1, Throughput: 80.5}, {N: 16, Throughput: 1100.25}, {N: 64, Throughput: 2400}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("n\tx\r\n1\t80.5\r\n16\t1100.25\r\n64\t2400\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain":            "users,tps\n1,80.5\n16,1100.25\n64,2400\n",
		"a row of units":   "tps,users\n1/s,-\n80.5,1\n1100.25,16\n2400,64\n",
		"no header":        "1,80.5\n16,1100.25\n64,2400",
		"BOM, no header":   "\ufeff1,80.5\r\n16,1100.25\r\n64,2400\r\n",
		"UTF-16":           utf16,
		"CR":               "a,b\r1,80.5\r16,1100.25\r64,2400\r",
		"full width":       "a,b\n１,８０．５\n16,1100.25\n64,2400\n",
		"German":           "sep=;\nMessung vom 3.4.2025;\n;\nBenutzer;Durchsatz \xfc\n1;80,5\n16;1.100,25\n64;2.400\n;\n",
		"French":           "a;b\n1;80,5\n16;1\u202f100,25\n64;2\u00a0400\n",
		"Swiss":            "a;b\n1;80.5\n16;1'100.25\n64;2'400\n",
		"quoted thousands": "\"a\",\"b\"\n1,80.5\n16,\"1,100.25\"\n64,\"2,400\"\n",
		"quoted commas":    "a,b\n1,\"80,5\"\n16,\"1100,25\"\n64,2400\n",
		"exponents":        "a, b\n1, 8.05E+01\n16, 1.10025e3\n64, 2.4E3\n",
		"aligned":          "# Lab 3, 2025\n# iops depth\n  80.5   1\n1100.25  16\n2400     64\n",
		"Markdown":         "| threads | ops/s |\n|--:|--:|\n| 1 | 80.5 |\n| 16 | 1100.25 |\n| 64 | 2400 |\n",
		"swapped":          "IOPS,Queue depth\n80.5,1\n1100.25,16\n2400,64\n",
		"more columns":     "host,latency (ms),clients,tps,errors\na,12,1,80.5,0\na,14,16,1100.25,0\na,26,64,2400,0\n",
		"row numbers":      ",a,b\n0,1,80.5\n1,16,1100.25\n2,64,2400\n",
		"margins":          ",,\n,Sweep 7,\n,a,b,\n,1,80.5,\n,,\n,16,1100.25,\n,64,2400,\n",
		"footer":           "a,b\n0,0\n1,80.5\n16,1100.25\n64,2400\nTotal,3580.75\nMeasured in May\n",
		"labelled total":   "run,a,b\nx,1,80.5\ny,16,1100.25\nz,64,2400\nSum,81,3580.75\n",
	} {
		if s, err := ReadScaling([]byte(text), Options{}); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if !slices.Equal(s.Points, want) {
			t.Errorf("%s: read %v", name, s.Points)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "empty",
		"PK\x03\x04\x00\x00":              "save the sheet as CSV",
		"{\"a\": [1, 2, 3]}":              "not a table",
		"just words\n":                    "two plain numbers",
		"n,x\n1,5\n2,9\n4,":               `line 4 has no value for "x"`,
		"n,x\n1,5\n2,9\n4":                `line 4 has no value for "x"`,
		"n,x\n1,5\n2,9\n4,\"12":           "cut short",
		"n,x\n1,5o\n2,9\n4,12\n8,13\n":    `line 2: "5o"`,
		"n,x\n1,5\n2,n/a\n4,12\n":         `line 3: "n/a"`,
		"n,x\n1,5\n2,NaN\n4,12\n":         `line 3: "NaN"`,
		"n,x\n1,5\n2,-9\n4,12\n":          "line 3",
		"n,x\n1,5,5\n2,9,1\n4,12,3\n":     "more numbers than the header",
		"n;x\n1;900\n2;1.700\n4;2.900\n":  "--decimal",
		"n;x\n1;5.5\n2;9,5\n4;12\n":       "use one of them",
		"a,b,c\n1,5,3\n2,9,3\n4,12,3\n":   "--concurrency",
		"users,latency\n1,5\n2,9\n4,12\n": "--throughput",
		"n,x\n1,5\n2,9\nAfter\n1,6\n":     `line 4: "After"`,
	} {
		if s, err := ReadScaling([]byte(text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, %v; want %q", text, s, err, want)
		}
	}
}

func TestOptionsSettleWhatIsOpen(t *testing.T) {
	s, err := ReadScaling([]byte("a;b;c\n7;1;900\n7;2;1.700\n"), Options{Concurrency: "B", Throughput: "3", Decimal: Comma})
	if err != nil || s.Points[1] != (stats.Point{N: 2, Throughput: 1700}) {
		t.Errorf("%v, %v", s, err)
	}
}

func TestAnAssumedMarkIsNoted(t *testing.T) {
	s, err := ReadScaling([]byte("n,x\n1,900\n2,\"1,700\"\n"), Options{})
	if err != nil || s.Points[1].Throughput != 1700 || len(s.Notes) != 1 || !strings.Contains(s.Notes[0], "--decimal comma") {
		t.Errorf("%v, %v", s, err)
	}
}
