package local

import (
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
)

const loopback = "127.0.0.1"

// Ports come from below Linux's ephemeral range, so that no outgoing connection
// takes one between its choice and its use, or while a store is stopped.
const firstPort, lastPort = 15000, 32000

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

func portFree(port int) bool {
	l, err := net.Listen("tcp", address(port))
	return err == nil && l.Close() == nil
}

// freePorts picks distinct loopback ports that nothing listens on.
func freePorts(n int) ([]int, error) {
	var ports []int
	for try := 0; len(ports) < n; try++ {
		if try > 1000+n {
			return nil, errors.New("found no free port on " + loopback)
		}
		if port := firstPort + rand.IntN(lastPort-firstPort); !slices.Contains(ports, port) && portFree(port) {
			ports = append(ports, port)
		}
	}
	return ports, nil
}
