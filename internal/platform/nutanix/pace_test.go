package nutanix

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"hcilab/internal/platform"
)

// limited is a Prism Central in memory, for a fake clock. It has nothing but limits, and VMs that are on.
type limited struct {
	power int // the limit of power-off; every other operation has 10

	mu              sync.Mutex
	served          map[string]int
	refused, offs   int
	down            bool
	requests, taken int // taken is how many seconds' worth of power-offs another client uses up
}

func (l *limited) RoundTrip(r *http.Request) (*http.Response, error) {
	time.Sleep(30 * time.Millisecond)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests++
	operation, limit, body := "vm", 10, `{"data": {"powerState": "ON"}}`
	switch {
	case r.Method == http.MethodPost:
		operation, limit, body = "power", l.power, `{"data": {"extId": "ZXJnb24=:`+uuid.NewString()+`"}}`
	case strings.Contains(r.URL.Path, "/tasks/"):
		operation, body = "task", `{"data": {"status": "SUCCEEDED"}}`
	}
	w := httptest.NewRecorder()
	w.Header().Set("X-Ratelimit-Limit", "30")
	w.Header().Set("X-Api-Ratelimit-Limit", strconv.Itoa(limit))
	w.Header().Set("X-Api-Ratelimit-Refresh-Period-Seconds", "1")
	second := fmt.Sprint(time.Now().Unix())
	switch {
	case l.down:
		w.WriteHeader(http.StatusBadGateway)
	case operation == "power" && l.taken > 0:
		l.taken--
		fallthrough
	case l.served[second] >= 30 || l.served[second+operation] >= limit:
		l.refused++
		w.WriteHeader(http.StatusTooManyRequests)
	default:
		l.served[second]++
		l.served[second+operation]++
		if operation == "power" {
			l.offs++
		}
		_, _ = io.WriteString(w, body)
	}
	return w.Result(), nil
}

// powerOff powers so many VMs off at once, and gives the time that it took.
func (l *limited) powerOff(t *testing.T, vms int) (time.Duration, error) {
	t.Helper()
	c, err := NewClient(Config{Endpoint: "127.0.0.1", APIKey: "key"})
	if err != nil {
		t.Fatal(err)
	}
	c.http.Transport, l.served = l, map[string]int{}
	d := &Driver{Config: platform.Config{VMs: map[string]string{}}, api: c}
	var names []string
	for i := range vms {
		names = append(names, strconv.Itoa(i))
		d.VMs[names[i]] = uuid.NewString()
	}
	began := time.Now()
	err = platform.Together(names, func(name string) error { return d.PowerOff(t.Context(), name) })
	return time.Since(began), err
}

func TestPaceFollowsTheStatedLimits(t *testing.T) {
	for _, c := range []struct {
		vms, limit int
		within     time.Duration
	}{{100, 5, 23 * time.Second}, {100, 2, 56 * time.Second}, {100, 10, 16 * time.Second}, {5, 5, time.Second}, {1000, 5, 222 * time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			prism := &limited{power: c.limit}
			took, err := prism.powerOff(t, c.vms)
			if err != nil || prism.offs != c.vms || prism.refused > 0 || took > c.within {
				t.Errorf("%+v: %d off in %s, with %d refusals: %v", c, prism.offs, took, prism.refused, err)
			}
		})
	}
}

func TestPaceYieldsToAnotherClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		prism := &limited{power: 5, taken: 20}
		took, err := prism.powerOff(t, 1)
		if err != nil || prism.offs != 1 || took < 20*time.Second {
			t.Errorf("%d off in %s: %v", prism.offs, took, err)
		}
	})
}

func TestALongOutageIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		prism := &limited{power: 5, down: true}
		took, err := prism.powerOff(t, 1)
		if statusOf(err) != http.StatusBadGateway || prism.requests != 1+outageRetries || took > 20*time.Second {
			t.Errorf("%d requests in %s: %v", prism.requests, took, err)
		}
	})
}
