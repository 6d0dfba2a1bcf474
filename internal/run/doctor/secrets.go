package doctor

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"hcilab/internal/checkup"
)

// secrets are texts that no check may show, since a server or Terraform may echo what it was sent.
type secrets []string

var (
	secretName = regexp.MustCompile(`(?i)password|secret|token|(api|access)_?key`)
	shortWord  = regexp.MustCompile(`^\w{1,7}$`)
	urlLogin   = regexp.MustCompile(`(\w://)[^/\s]*@`)
	urlQuery   = regexp.MustCompile(`(\w://[^\s?"]*\?)[^\s"]+`)
)

// inEnvironment gives the values of the variables whose names say that they are secret.
func inEnvironment() (found secrets) {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); secretName.MatchString(name) {
			found = append(found, value)
		}
	}
	return found
}

// in gives those within a value from JSON: what has a secret's name, and the passwords and signatures of URLs.
func in(name string, value any) (found secrets) {
	switch value := value.(type) {
	case map[string]any:
		for key, part := range value {
			found = append(found, in(name+"."+key, part)...)
		}
	case []any:
		for _, part := range value {
			found = append(found, in(name, part)...)
		}
	case string:
		if secretName.MatchString(name) {
			return secrets{value}
		} else if u, err := url.Parse(value); err == nil && u.Host != "" {
			password, _ := u.User.Password()
			return secrets{password, u.RawQuery, u.Query().Get("X-Amz-Signature")}
		}
	}
	return found
}

func (s *Site) secrets() secrets {
	found := append(inEnvironment(), in("", s.Order.Image.Source)...)
	if s.Store != nil {
		found = slices.Concat(found, secrets{s.Store.AccessKey, s.Store.SecretKey, s.Store.SessionToken}, in("", s.Store.Proxy))
	}
	return found
}

// hide takes the secrets out of checks, and the login and query out of any URL.
func (s secrets) hide(checks []checkup.Check) []checkup.Check {
	const hidden = "(hidden)"
	// A secret that holds another goes first.
	slices.SortFunc(s, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var forms []string
	for _, secret := range s {
		switch {
		case secret == "" || secret == "hcilab": // a common access key, which is all over the checks
		case shortWord.MatchString(secret): // within other words it tells nothing
			forms = append(forms, `\b`+secret+`\b`)
		default:
			forms = append(forms, regexp.QuoteMeta(secret), regexp.QuoteMeta(url.QueryEscape(secret)))
		}
	}
	clean := func(text string) string {
		return urlQuery.ReplaceAllString(urlLogin.ReplaceAllString(text, "$1"), "$1"+hidden)
	}
	known := regexp.MustCompile(strings.ToValidUTF8(cmp.Or(strings.Join(forms, "|"), `$.`), "."))
	for i, c := range checks {
		checks[i].Seen, checks[i].Fix = known.ReplaceAllLiteralString(clean(c.Seen), hidden), known.ReplaceAllLiteralString(clean(c.Fix), hidden)
	}
	return checks
}
