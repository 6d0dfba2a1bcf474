package here

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
)

const Loopback = "127.0.0.1"

// Ports come from below Linux's ephemeral range, so that no outgoing connection
// takes one between its choice and its use, or while a store is stopped.
const firstPort, lastPort = 15000, 32000

func Address(port int) string { return net.JoinHostPort(Loopback, strconv.Itoa(port)) }

func PortFree(port int) bool {
	l, err := net.Listen("tcp", Address(port))
	return err == nil && l.Close() == nil
}

// FreePorts picks distinct loopback ports that nothing listens on.
func FreePorts(n int) ([]int, error) {
	var ports []int
	for try := 0; len(ports) < n; try++ {
		if try > 1000+n {
			return nil, errors.New("found no free port on " + Loopback)
		}
		if port := firstPort + rand.IntN(lastPort-firstPort); !slices.Contains(ports, port) && PortFree(port) {
			ports = append(ports, port)
		}
	}
	return ports, nil
}

// WithSocket gives use a short name for a socket, whose own path may be too long for one.
func WithSocket[T any](dir, name string, use func(path string) (T, error)) (none T, err error) {
	folder, err := os.Open(dir)
	if err != nil {
		return none, err
	}
	defer func() { _ = folder.Close() }()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), name))
}

// PortOf is the port in a URL, or 0.
func PortOf(endpoint string) int {
	u, err := url.Parse(endpoint)
	if err != nil {
		return 0
	}
	port, _ := strconv.Atoi(u.Port())
	return port
}
