package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/aws/aws-sdk-go-v2/config"

	"hcilab/internal/store"
	"hcilab/internal/text"
)

// fromAWS reads the variables and files that the AWS command line reads, in its
// order. It takes only keys that are written down, and so contacts nothing.
func fromAWS(endpoint string) (store.Config, error) {
	profile, err := awsProfile()
	if err != nil {
		return store.Config{}, err
	}
	c := store.Config{
		Endpoint:     cmp.Or(endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile.Services.ServiceValues["s3"]["endpoint_url"], profile.BaseEndpoint),
		Region:       cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile.Region),
		AccessKey:    os.Getenv("AWS_ACCESS_KEY_ID"),
		SecretKey:    os.Getenv("AWS_SECRET_ACCESS_KEY"),
		SessionToken: os.Getenv("AWS_SESSION_TOKEN"),
	}
	if c.AccessKey == "" && c.SecretKey == "" {
		c.AccessKey, c.SecretKey, c.SessionToken = profile.Credentials.AccessKeyID, profile.Credentials.SecretAccessKey, profile.Credentials.SessionToken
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
	if bundle := cmp.Or(os.Getenv("AWS_CA_BUNDLE"), profile.CustomCABundle); bundle != "" {
		pem, err := os.ReadFile(bundle)
		if err != nil {
			return c, fmt.Errorf("the CA bundle (AWS_CA_BUNDLE, or the profile's ca_bundle): %w", err)
		}
		c.CAPEM = text.Decode(pem)
	}
	return c, nil
}

// awsProfile only reads files. The SDK's LoadDefaultConfig must not take its place: for want
// of a key, that gives a provider which runs programs and asks the metadata service.
func awsProfile() (config.SharedConfig, error) {
	name := cmp.Or(os.Getenv("AWS_PROFILE"), "default")
	settings := cmp.Or(os.Getenv("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename())
	keys := cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), config.DefaultSharedCredentialsFilename())
	// The SDK takes a file that it cannot read for an empty one.
	for _, path := range []string{settings, keys} {
		if _, err := os.ReadFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return config.SharedConfig{}, fmt.Errorf("%s cannot be read as an AWS profile file; check its permissions", path)
		}
	}
	profile, err := config.LoadSharedConfigProfile(context.Background(), name, func(o *config.LoadSharedConfigOptions) {
		o.ConfigFiles, o.CredentialsFiles = []string{settings}, []string{keys}
	})
	absent, _ := errors.AsType[config.SharedConfigProfileNotExistError](err)
	switch missing := absent.Profile == name; { // and not its source_profile
	case missing && name != "default":
		return profile, fmt.Errorf("AWS_PROFILE is %q, but neither %s nor %s has that profile", name, settings, keys)
	case !missing && err != nil:
		return profile, fmt.Errorf("the AWS profile %q in %s and %s: %w", name, settings, keys, err)
	}
	return profile, nil
}
