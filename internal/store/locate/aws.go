package locate

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"gopkg.in/ini.v1"

	"hcilab/internal/store"
)

// fromAWS reads the variables and files that the AWS command line reads, in its
// order. It takes only keys that are written down, and so contacts nothing.
func fromAWS(endpoint string) (store.Config, error) {
	profile, err := awsProfile()
	if err != nil {
		return store.Config{}, err
	}
	c := store.Config{
		Endpoint:     cmp.Or(endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"]),
		Region:       cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"]),
		AccessKey:    os.Getenv("AWS_ACCESS_KEY_ID"),
		SecretKey:    os.Getenv("AWS_SECRET_ACCESS_KEY"),
		SessionToken: os.Getenv("AWS_SESSION_TOKEN"),
	}
	if c.AccessKey == "" && c.SecretKey == "" {
		c.AccessKey, c.SecretKey, c.SessionToken = profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]
	}
	if c.AccessKey == "" || c.SecretKey == "" {
		return c, errors.New("there is no key for the bucket; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE to a profile that holds them " +
			"(for SSO or a role: eval \"$(aws configure export-credentials --format env)\")")
	}
	if c.Endpoint == "" {
		if c.Region == "" {
			return c, errors.New("the store has no endpoint; pass --endpoint-url or set AWS_ENDPOINT_URL, or for Amazon S3 set AWS_REGION")
		}
		c.Endpoint = "https://s3." + c.Region + ".amazonaws.com"
	}
	if bundle := cmp.Or(os.Getenv("AWS_CA_BUNDLE"), profile["ca_bundle"]); bundle != "" {
		pem, err := os.ReadFile(bundle)
		if err != nil {
			return c, fmt.Errorf("the CA bundle (AWS_CA_BUNDLE, or the profile's ca_bundle): %w", err)
		}
		c.CAPEM = string(pem)
	}
	return c, nil
}

// awsProfile gives the chosen profile's settings; those in the credentials file win.
func awsProfile() (map[string]string, error) {
	name := cmp.Or(os.Getenv("AWS_PROFILE"), "default")
	home, _ := os.UserHomeDir() // without one, only the variables can name the files
	config := cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config"))
	credentials := cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(home, ".aws", "credentials"))
	settings, found := map[string]string{}, name == "default"
	for _, path := range []string{config, credentials} {
		file, err := ini.LoadSources(ini.LoadOptions{Loose: true, InsensitiveKeys: true, SkipUnrecognizableLines: true, SpaceBeforeInlineComment: true}, path)
		if err != nil {
			// The parser's own message quotes the line, which may hold a secret.
			return nil, fmt.Errorf("%s cannot be read as an AWS profile file; check its permissions and its [section] lines", path)
		}
		for _, title := range []string{name, "profile " + name} {
			if section, err := file.GetSection(title); err == nil {
				found = true
				for _, key := range section.Keys() {
					settings[key.Name()] = key.Value()
				}
			}
		}
	}
	if !found {
		return nil, fmt.Errorf("AWS_PROFILE is %q, but neither %s nor %s has that profile", name, config, credentials)
	}
	return settings, nil
}
