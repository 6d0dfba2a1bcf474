package lists_test

import (
	"reflect"
	"strings"
	"testing"

	"hcilab/internal/analysis/lists"
)

func TestOrderIsKeptAndNothingIsNil(t *testing.T) {
	words, none := strings.Fields("bb a cc a ddd"), []string{}
	length := func(s string) int { return len(s) }
	long := func(s string) bool { return len(s) > 1 }
	for name, c := range map[string]struct{ got, want any }{
		"Map":              {lists.Map(words, length), []int{2, 1, 2, 1, 3}},
		"Where":            {lists.Where(words, long), []string{"bb", "cc", "ddd"}},
		"Groups":           {lists.Groups(words, length), [][]string{{"bb", "cc"}, {"a", "a"}, {"ddd"}}},
		"Distinct":         {lists.Distinct(words), []string{"bb", "a", "cc", "ddd"}},
		"Map of none":      {lists.Map(none, length), []int(nil)},
		"Where of none":    {lists.Where(none, long), []string(nil)},
		"Groups of none":   {lists.Groups(none, length), [][]string(nil)},
		"Distinct of none": {lists.Distinct(none), []string(nil)},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("%s gave %#v, want %#v", name, c.got, c.want)
		}
	}
}
