package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"hcilab/internal/analysis/lists"
	"hcilab/internal/analysis/span"
	"hcilab/internal/figure/unit"
	"hcilab/internal/record"
)

// share is what one VM did under one name, in one turn.
type share struct {
	totals []record.Total
	// turn counts the VM's earlier turns of that name.
	turn int
	// ran is by clock, which is "" if the output gives no time.
	ran   span.Span
	clock string
}

// occasion is the shares of one name that ran together.
type occasion struct {
	shares []*share
	// common is when all were at work, by each clock, and whole when any was.
	common, whole span.Named
}

// findOccasions gives the occasions of each name, in order of first appearance.
func findOccasions(vms [][]record.Total) [][]*occasion {
	shares := slices.Concat(lists.Map(vms, findShares)...)
	return lists.Map(lists.Groups(shares, func(s *share) string { return s.totals[0].Name }), occasionsOf)
}

func occasionsOf(shares []*share) (all []*occasion) {
	for _, s := range shares {
		i := slices.IndexFunc(all, func(o *occasion) bool { return o.admits(s) })
		if i < 0 {
			i, all = len(all), append(all, &occasion{common: span.Named{}, whole: span.Named{}})
		}
		all[i].add(s)
	}
	return all
}

func findShares(totals []record.Total) (shares []*share) {
	type job struct{ host, name, turn string }
	found, turns := map[job]*share{}, map[job]int{}
	for _, t := range totals {
		key, named := job{t.Origin.Host, t.Name, t.Origin.Turn}, job{host: t.Origin.Host, name: t.Name}
		if found[key] == nil {
			found[key] = &share{turn: turns[named], ran: span.Never}
			shares = append(shares, found[key])
			turns[named]++
		}
		s := found[key]
		if s.totals = append(s.totals, t); !t.Origin.Began.IsZero() {
			from := float64(t.Origin.Began.UnixMilli())
			s.ran, s.clock = s.ran.Union(span.New(from, from+t.Seconds*span.Second)), t.Origin.Clock
		}
	}
	return shares
}

// beside gives when the share ran. A time of day is put on the day that is nearest to other.
func (s *share) beside(other span.Span) span.Span {
	const day = 24 * 60 * 60 * span.Second
	if s.clock != record.TimeOfDay {
		return s.ran
	}
	shift := math.Round((other.From-s.ran.From)/day) * day
	return span.New(s.ran.From+shift, s.ran.To+shift)
}

// admits reports whether a share is of the same turn, and ran for at least half of the shorter time with the rest.
func (o *occasion) admits(s *share) bool {
	// VMs' clocks and fio's start-up differ by too much to tell when a very short run took place.
	const briefMs, briefSlackMs = 1000, 5000
	common, comparable := o.common[s.clock]
	if o.shares[0].turn != s.turn || !comparable {
		return o.shares[0].turn == s.turn
	}
	ran := s.beside(common)
	overlap, shorter := min(ran.To, common.To)-max(ran.From, common.From), min(ran.Ms(), common.Ms())
	return overlap >= shorter/2 || (ran.Ms() < briefMs && overlap > -briefSlackMs)
}

func (o *occasion) add(s *share) {
	o.shares = append(o.shares, s)
	if common, seen := o.common[s.clock]; seen {
		ran := s.beside(common)
		o.whole[s.clock] = o.whole[s.clock].Union(ran)
		if both := common.Clip(ran); both.Ms() > 0 {
			o.common[s.clock] = both
		}
	} else if s.clock != "" {
		o.common[s.clock], o.whole[s.clock] = s.ran, s.ran
	}
}

// staggered reports whether the shares began or ended well apart.
func (o *occasion) staggered() bool {
	for clock, whole := range o.whole {
		if whole.Ms()-o.common[clock].Ms() > max(whole.Ms()/10, 2*span.Second) {
			return true
		}
	}
	return false
}

// whyApart says why the occasion is not merged with the others of its name.
func (o *occasion) whyApart(all []*occasion) []string {
	first := o.shares[0]
	if !slices.ContainsFunc(all, func(other *occasion) bool { return other != o && other.shares[0].turn == first.turn }) {
		if o != all[0] {
			return nil
		}
		return []string{"Jobs of this name ran one after another, so each turn has a row."}
	}
	sources := lists.Map(o.shares, func(s *share) string { return cmp.Or(s.totals[0].Origin.Host, s.totals[0].Origin.Path) })
	return []string{fmt.Sprintf("By its clock, %s ran at another time than the rest, so it is not added to them. If the clocks were wrong, use --together.", unit.Names(sources))}
}
