//! Keeps the values of `--header` and the query of `--url` off a command line, which every user of
//! the machine can read. They travel in variables, which `--header-env` and `--query-env` name.

use std::collections::BTreeMap;

use crate::connect_args::ConnectArgs;
use crate::url_args::{HEADER, HEADER_ENV, QUERY_ENV, URL};

/// The variables that Gangway names itself have this prefix and a number.
const PREFIX: &str = "GANGWAY_SECRET_";

/// Whether Gangway, and not the user, has named this variable.
pub(crate) fn is_secret_variable(name: &str) -> bool {
    name.starts_with(PREFIX)
}

/// The arguments of `connect` without their secrets, and the variables that hold those.
pub(crate) fn conceal(words: &[String]) -> (Vec<String>, BTreeMap<String, String>) {
    let (mut public, mut env) = (Vec::new(), BTreeMap::new());
    let mut put_away = |secret: &str| {
        let is_free = |name: &String| {
            !env.contains_key(name) && !words.iter().any(|word| word.ends_with(name))
        };
        let name = (1..).map(|number| format!("{PREFIX}{number}")).find(is_free);
        let name = name.unwrap_or_default();
        env.insert(name.clone(), secret.to_owned());
        name
    };
    for (flag, group) in ConnectArgs::grouped(words) {
        match (flag, split_secret(flag, value_of(group))) {
            (Some(URL), Some((url, query))) => {
                public.extend(pair(URL, url.into()));
                public.extend(pair(QUERY_ENV, put_away(query)));
            }
            (_, Some((name, value))) => {
                public.extend(pair(HEADER_ENV, format!("{name}={}", put_away(value))));
            }
            (_, None) => public.extend_from_slice(group),
        }
    }
    (public, env)
}

/// The reverse of [`conceal`]. A flag that names a variable of the user's stays as it is.
pub(crate) fn reveal(words: &[String], env: &BTreeMap<String, String>) -> Vec<String> {
    let secret = |name: &str| env.get(name).filter(|_| is_secret_variable(name));
    let queries = ConnectArgs::grouped(words).filter(|(flag, _)| *flag == Some(QUERY_ENV));
    let queries: Vec<_> =
        queries.filter_map(|(_, group)| secret(value_of(group))).cloned().collect();
    let reveal_group = |(flag, group): (Option<&str>, &[String])| {
        let value = value_of(group);
        let header = value.split_once('=').and_then(|(name, it)| Some((name, secret(it)?)));
        match (flag, header) {
            (Some(HEADER_ENV), Some((name, value))) => pair(HEADER, format!("{name}: {value}")),
            (Some(QUERY_ENV), _) if secret(value).is_some() => Vec::new(),
            (Some(URL), _) => pair(URL, with_queries(value, &queries)),
            _ => group.to_vec(),
        }
    };
    ConnectArgs::grouped(words).flat_map(reveal_group).collect()
}

/// A URL with more parts in its query.
pub(crate) fn with_queries(url: &str, queries: &[String]) -> String {
    queries.iter().fold(url.to_owned(), |url, query| {
        format!("{url}{}{query}", if url.contains('?') { '&' } else { '?' })
    })
}

/// Cuts a flag's value into what anyone may see and its secret, if it has one.
fn split_secret<'v>(flag: Option<&str>, value: &'v str) -> Option<(&'v str, &'v str)> {
    let (public, secret) = match flag? {
        URL => value.split_once('?')?,
        // The colon of a client's `${env:NAME}` does not end a header's name.
        HEADER => value.split_once(':').filter(|(name, _)| !name.contains('{'))?,
        _ => return None,
    };
    Some((public.trim(), secret.trim())).filter(|(_, secret)| !secret.is_empty())
}

/// The value in `--name value` or `--name=value`.
pub(crate) fn value_of(group: &[String]) -> &str {
    match group {
        [_, value] => value,
        [word] => word.split_once('=').map_or("", |(_, value)| value),
        _ => "",
    }
}

fn pair(flag: &str, value: String) -> Vec<String> {
    if value.starts_with('-') {
        return vec![format!("--{flag}={value}")];
    }
    vec![format!("--{flag}"), value]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split('|').map(String::from).collect()
    }

    #[test]
    fn secrets_move_into_free_variables_and_back() {
        let plain = "connect|a|--url|http://localhost/?k=v&l|--header|A: b: c|--launch\
                     |--header-env|B=GANGWAY_SECRET_2|--header|${env:C}|--header|D:";
        let public = "connect|a|--url|http://localhost/|--query-env|GANGWAY_SECRET_1\
                      |--header-env|A=GANGWAY_SECRET_3|--launch\
                      |--header-env|B=GANGWAY_SECRET_2|--header|${env:C}|--header|D:";
        let (concealed, env) = conceal(&words(plain));
        assert_eq!(concealed, words(public));
        assert_eq!(env.values().collect::<Vec<_>>(), ["k=v&l", "b: c"]);
        assert_eq!(reveal(&concealed, &env), words(plain));
        assert_eq!(conceal(&words("--header=A:b")).0, words("--header-env|A=GANGWAY_SECRET_1"));
    }
}
