-- ${gone}
SELECT ${clients};
