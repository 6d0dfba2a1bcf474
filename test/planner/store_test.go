package planner

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestAStoreThatGuestsCannotUseIsRefused(t *testing.T) {
	const temporary, badProxy = "so this is a temporary key", "store.proxy must be"
	cases := []struct{ key, value, want string }{
		{"session_token", secret + "-token", temporary},
		{"access_key", "ASIAIOSFODNN7EXAMPLE", temporary},
		{"access_key", "STS.example", temporary},
		{"proxy", "proxy.example.com:3128", badProxy},
		{"proxy", "ftp://proxy.example.com", badProxy},
		{"proxy", "http://proxy.example.com/proxy.pac", badProxy},
		{"proxy", "http://proxy.example.com:65536", badProxy},
		{"proxy", "http://me:" + secret + "#@proxy.example.com", badProxy},
		{"proxy", "http://", badProxy},
	}
	eachEngine(t, func(t *testing.T, r *root) {
		calls, want := map[string]call{}, map[string]int{}
		for i, c := range cases {
			calls[string(rune('a'+i))] = call{blueprint(), object{c.key: c.value}}
			want[c.want]++
		}
		messages := r.refusals(calls)
		r.goldenMessages("refused/stores", messages)
		said := messages[""]
		for phrase, count := range want {
			equal(t, "refusals with "+phrase, strings.Count(said, phrase), count)
		}
		equal(t, "refusals for a token", strings.Count(said, "it has a session_token"), 1)
	})
}

func TestGuestsGetTheProxy(t *testing.T) {
	inputs := map[string]object{
		"plain":   {"proxy": "http://proxy.example.com:3128"},
		"login":   {"proxy": "https://me:p%40ss@[fd00::1]/"},
		"socks":   {"proxy": "socks5://10.0.0.1:1080"},
		"empty":   {"proxy": "", "session_token": ""},
		"lasting": {"access_key": "ASIA-PACIFIC-BENCH"},
	}
	eachEngine(t, func(t *testing.T, r *root) {
		calls := map[string]call{}
		for name, in := range inputs {
			calls[name] = call{blueprint(), in}
		}
		results := r.apply(calls)
		r.goldenOutputs("proxies", results)
		for name, got := range results {
			want := object{"endpoint": "http://127.0.0.1:8333", "bucket": "results", "access_key": "lab", "secret_key": secret}
			for key, value := range inputs[name] {
				if value != "" {
					want[key] = value
				}
			}
			var stored object
			if err := json.Unmarshal([]byte(readUserData(t, got.UserData).WriteFiles[0].Content), &stored); err != nil {
				t.Fatal(err)
			}
			equal(t, name, stored, want)
		}
	})
}
