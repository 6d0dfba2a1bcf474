package plain

import "testing"

func TestNoControlCharacterGetsThrough(t *testing.T) {
	const text = "a\x1b[2J\u009b\r\n\té\rb"
	if got, want := Line(text), "a [2J    é b"; got != want {
		t.Errorf("Line gave %q, want %q", got, want)
	}
	if got, want := Message(text), "a [2J  \n é b"; got != want {
		t.Errorf("Message gave %q, want %q", got, want)
	}
	if got, want := Lines(text), "a\ufffd[2J\ufffd\n\té\ufffdb"; got != want {
		t.Errorf("Lines gave %q, want %q", got, want)
	}
}
