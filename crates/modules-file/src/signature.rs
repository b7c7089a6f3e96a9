//! Checking a file's OpenPGP signature with the machine's `gpg`.

use std::path::{Path, PathBuf};

use brine_files::fetch::{Request, Source};
use brine_function::prelude::*;
use brine_host::fs::Temporary;

choice! {
    enum Backend { Gpg = "gpg" }
}

/// Whose signatures count.
#[derive(Args, Clone, Debug, Default)]
pub struct Signers {
    /// Fingerprints of keys, one of which must have signed.
    #[arg(keyword)]
    signed_by_any: OneOrMany<String>,
    /// Fingerprints of keys, all of which must have signed.
    #[arg(keyword)]
    signed_by_all: OneOrMany<String>,
    /// The only keyring to trust, instead of the default one.
    #[arg(keyword)]
    keyring: Option<PathBuf>,
    /// GnuPG's home folder.
    #[arg(keyword)]
    gnupghome: Option<PathBuf>,
    /// What checks signatures; only `gpg` can.
    #[arg(keyword, name = "sig_backend")]
    _backend: Option<Backend>,
}

impl Signers {
    /// `signature` is true for one inside the file, or else names a detached one. For the former, returns the
    /// signed text, since the file may hold more than that.
    pub fn verify(
        &self,
        cx: &Context,
        file: &Path,
        signature: &Value,
        verify_ssl: bool,
    ) -> Result<Option<Temporary>> {
        let mut gpg = cx
            .command("gpg")
            .args(["--batch", "--yes", "--status-fd", "1"])
            .option("--homedir", self.gnupghome.as_ref());
        gpg = gpg
            .flag("--no-default-keyring", self.keyring.is_some())
            .option("--keyring", self.keyring.as_ref());
        let (gpg, signed_text) = if signature.as_bool().is_some() {
            let text = Temporary::private(&std::env::temp_dir(), "")?;
            (gpg.arg("--output").arg(text.path()).args(["--verify", "--"]), Some(text))
        } else {
            let source: Source = signature.parse().explain(|| "the detached signature")?;
            let detached = Request { verify_ssl, ..Request::without_hash(&source) }.fetch(cx)?;
            (gpg.args(["--verify", "--"]).arg(detached), None)
        };
        let output = gpg.arg(file).run()?;
        self.accept(&good_signers(&output.text()), output.success())
            .map(|()| signed_text)
            .map_err(|problem| problem.note(output.error_text()))
    }

    /// `all_good` is false when the file also has signatures that are bad or by unknown keys.
    fn accept(&self, signers: &[&str], all_good: bool) -> Result<()> {
        let has_signed =
            |key: &String| signers.iter().any(|signer| signer.eq_ignore_ascii_case(key));
        if let Some(key) = self.signed_by_all.iter().find(|key| !has_signed(key)) {
            bail!("The file has no valid signature by {key}");
        }
        if !self.signed_by_any.is_empty() && !self.signed_by_any.iter().any(has_signed) {
            bail!("The file has no valid signature by any key in `signed_by_any`");
        }
        let anyone_will_do = self.signed_by_all.is_empty() && self.signed_by_any.is_empty();
        if anyone_will_do && (signers.is_empty() || !all_good) {
            bail!("The file's signature could not be verified");
        }
        Ok(())
    }
}

/// The primary keys of good signatures. An expired or revoked key's is valid but not good.
fn good_signers(status: &str) -> Vec<&str> {
    status
        .split("[GNUPG:] NEWSIG")
        .filter(|signature| signature.lines().any(|line| line.starts_with("[GNUPG:] GOODSIG ")))
        .filter_map(|signature| {
            signature
                .lines()
                .find_map(|line| line.strip_prefix("[GNUPG:] VALIDSIG "))?
                .rsplit(' ')
                .next()
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_good_signatures_count() {
        let status = "[GNUPG:] NEWSIG\n[GNUPG:] EXPKEYSIG 1 a\n[GNUPG:] VALIDSIG A1 0 AA\n\
                      [GNUPG:] NEWSIG\n[GNUPG:] GOODSIG 2 b\n[GNUPG:] VALIDSIG B1 0 BB\n";
        let signers = good_signers(status);
        let accepts =
            |arguments: Map| Signers::from_map(&arguments).unwrap().accept(&signers, false).is_ok();
        assert!(accepts(map! { "signed_by_any" => list!["AA", "BB"] }));
        assert!(!accepts(map! { "signed_by_all" => list!["AA", "BB"] }));
        assert!(!accepts(Map::new()));
    }
}
