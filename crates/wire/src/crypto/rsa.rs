//! RSA from AWS-LC's C interface, since its safe one has no SHA-1 signatures, SHA-224 padding or raw operation.
//!
//! Every failure is `None`, without detail: why a decryption failed must not reach a peer.

use std::ffi::{c_int, c_void};
use std::ptr::{self, NonNull};

use aws_lc_sys as lc;

#[derive(Clone, Copy)]
pub enum Hash {
    Sha1,
    Sha224,
}

/// A public key, or a key pair.
pub struct Rsa(Owned<lc::EVP_PKEY>);

// SAFETY: the key is never changed once built, and AWS-LC locks its own caches inside it.
unsafe impl Send for Rsa {}
// SAFETY: as for `Send`.
unsafe impl Sync for Rsa {}

/// Something that AWS-LC allocated, with the function that frees it.
struct Owned<T>(NonNull<T>, unsafe extern "C" fn(*mut T));

impl<T> Owned<T> {
    fn new(pointer: *mut T, free: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        succeeded((!pointer.is_null()).into())?;
        NonNull::new(pointer).map(|pointer| Self(pointer, free))
    }

    fn get(&self) -> *mut T {
        self.0.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer is ours alone, and was paired with this function when it was allocated.
        unsafe { (self.1)(self.get()) }
    }
}

fn succeeded(status: c_int) -> Option<()> {
    if status != 1 {
        // SAFETY: it only empties this thread's error queue.
        unsafe { lc::ERR_clear_error() };
    }
    (status == 1).then_some(())
}

type Step = unsafe extern "C" fn(*mut lc::EVP_PKEY_CTX) -> c_int;
type Transform =
    unsafe extern "C" fn(*mut lc::EVP_PKEY_CTX, *mut u8, *mut usize, *const u8, usize) -> c_int;

impl Rsa {
    pub fn generate(bits: u16) -> Option<Self> {
        // SAFETY: each pointer is checked by `Owned` and lives to the end of the block.
        unsafe {
            let (rsa, exponent) =
                (Owned::new(lc::RSA_new(), lc::RSA_free)?, Owned::new(lc::BN_new(), lc::BN_free)?);
            succeeded(lc::BN_set_u64(exponent.get(), 65_537))?;
            succeeded(lc::RSA_generate_key_ex(
                rsa.get(),
                bits.into(),
                exponent.get(),
                ptr::null_mut(),
            ))?;
            Self::wrap(rsa)
        }
    }

    pub fn from_pkcs1_private(der: &[u8]) -> Option<Self> {
        // SAFETY: the pointer and length describe `der`, which is only read.
        Self::wrap(Owned::new(
            unsafe { lc::RSA_private_key_from_bytes(der.as_ptr(), der.len()) },
            lc::RSA_free,
        )?)
    }

    pub fn from_pkcs1_public(der: &[u8]) -> Option<Self> {
        // SAFETY: the pointer and length describe `der`, which is only read.
        Self::wrap(Owned::new(
            unsafe { lc::RSA_public_key_from_bytes(der.as_ptr(), der.len()) },
            lc::RSA_free,
        )?)
    }

    pub fn from_pkcs8(der: &[u8]) -> Option<Self> {
        Self::parse(der, lc::EVP_parse_private_key)
    }

    pub fn from_spki(der: &[u8]) -> Option<Self> {
        Self::parse(der, lc::EVP_parse_public_key)
    }

    fn parse(
        der: &[u8],
        parser: unsafe extern "C" fn(*mut lc::CBS) -> *mut lc::EVP_PKEY,
    ) -> Option<Self> {
        let mut input = lc::CBS { data: der.as_ptr(), len: der.len() };
        // SAFETY: `input` describes `der`, which is only read.
        let key = Self(Owned::new(unsafe { parser(&mut input) }, lc::EVP_PKEY_free)?);
        // Other kinds of key parse too, and every method here needs an RSA one.
        succeeded((!key.rsa().is_null()).into()).map(|()| key)
    }

    fn wrap(rsa: Owned<lc::RSA>) -> Option<Self> {
        // SAFETY: both pointers are valid, and on success the outer key takes over freeing the inner one.
        unsafe {
            let key = Owned::new(lc::EVP_PKEY_new(), lc::EVP_PKEY_free)?;
            succeeded(lc::EVP_PKEY_assign_RSA(key.get(), rsa.get()))?;
            std::mem::forget(rsa);
            Some(Self(key))
        }
    }

    fn rsa(&self) -> *mut lc::RSA {
        // SAFETY: the key is valid; the result is borrowed from it.
        unsafe { lc::EVP_PKEY_get0_RSA(self.0.get()) }
    }

    /// The modulus's length in bytes.
    pub fn size(&self) -> usize {
        // SAFETY: every constructor makes sure that this is an RSA key.
        unsafe { lc::RSA_size(self.rsa()) as usize }
    }

    /// Big-endian, and `size` bytes long.
    pub fn modulus(&self) -> Option<Vec<u8>> {
        let mut bytes = vec![0; self.size()];
        // SAFETY: the pointer and length describe `bytes`, and the modulus is borrowed from the key.
        succeeded(unsafe {
            lc::BN_bn2bin_padded(bytes.as_mut_ptr(), bytes.len(), lc::RSA_get0_n(self.rsa()))
        })?;
        Some(bytes)
    }

    pub fn to_pkcs1_private(&self) -> Option<Vec<u8>> {
        self.export(lc::RSA_private_key_to_bytes)
    }

    pub fn to_pkcs1_public(&self) -> Option<Vec<u8>> {
        self.export(lc::RSA_public_key_to_bytes)
    }

    fn export(
        &self,
        write: unsafe extern "C" fn(*mut *mut u8, *mut usize, *const lc::RSA) -> c_int,
    ) -> Option<Vec<u8>> {
        let (mut start, mut length) = (ptr::null_mut(), 0);
        // SAFETY: on success `start` points to `length` new bytes, which are copied before they are freed.
        unsafe {
            succeeded(write(&mut start, &mut length, self.rsa()))?;
            let held = Owned::new(start.cast::<c_void>(), lc::OPENSSL_free)?;
            Some(std::slice::from_raw_parts(held.get().cast::<u8>(), length).to_vec())
        }
    }

    pub fn encrypt(&self, hash: Hash, message: &[u8]) -> Option<Vec<u8>> {
        self.transform(&self.oaep(lc::EVP_PKEY_encrypt_init, hash)?, lc::EVP_PKEY_encrypt, message)
    }

    pub fn decrypt(&self, hash: Hash, message: &[u8]) -> Option<Vec<u8>> {
        self.transform(&self.oaep(lc::EVP_PKEY_decrypt_init, hash)?, lc::EVP_PKEY_decrypt, message)
    }

    pub fn sign(&self, hash: Hash, digest: &[u8]) -> Option<Vec<u8>> {
        self.transform(&self.pkcs1(lc::EVP_PKEY_sign_init, hash)?, lc::EVP_PKEY_sign, digest)
    }

    pub fn verify(&self, hash: Hash, digest: &[u8], signature: &[u8]) -> Option<()> {
        let operation = self.pkcs1(lc::EVP_PKEY_verify_init, hash)?;
        // SAFETY: each pointer and length describe a slice that is only read.
        succeeded(unsafe {
            lc::EVP_PKEY_verify(
                operation.get(),
                signature.as_ptr(),
                signature.len(),
                digest.as_ptr(),
                digest.len(),
            )
        })
    }

    /// The private operation on a block that is padded already.
    pub fn sign_raw(&self, block: &[u8]) -> Option<Vec<u8>> {
        self.transform(
            &self.operation(lc::EVP_PKEY_sign_init, lc::RSA_NO_PADDING)?,
            lc::EVP_PKEY_sign,
            block,
        )
    }

    /// The public operation, leaving the padding on.
    pub fn recover_raw(&self, signature: &[u8]) -> Option<Vec<u8>> {
        self.transform(
            &self.operation(lc::EVP_PKEY_encrypt_init, lc::RSA_NO_PADDING)?,
            lc::EVP_PKEY_encrypt,
            signature,
        )
    }

    fn operation(&self, start: Step, padding: c_int) -> Option<Owned<lc::EVP_PKEY_CTX>> {
        // SAFETY: the operation holds its own reference to the key, and `Owned` checks it before use.
        unsafe {
            let operation = Owned::new(
                lc::EVP_PKEY_CTX_new(self.0.get(), ptr::null_mut()),
                lc::EVP_PKEY_CTX_free,
            )?;
            succeeded(start(operation.get()))?;
            succeeded(lc::EVP_PKEY_CTX_set_rsa_padding(operation.get(), padding))?;
            Some(operation)
        }
    }

    fn oaep(&self, start: Step, hash: Hash) -> Option<Owned<lc::EVP_PKEY_CTX>> {
        let operation = self.operation(start, lc::RSA_PKCS1_OAEP_PADDING)?;
        // SAFETY: the operation is valid, and the digest is static. The mask uses the same digest by default.
        succeeded(unsafe { lc::EVP_PKEY_CTX_set_rsa_oaep_md(operation.get(), hash.digest()) })
            .map(|()| operation)
    }

    fn pkcs1(&self, start: Step, hash: Hash) -> Option<Owned<lc::EVP_PKEY_CTX>> {
        let operation = self.operation(start, lc::RSA_PKCS1_PADDING)?;
        // SAFETY: the operation is valid, and the digest is static.
        succeeded(unsafe { lc::EVP_PKEY_CTX_set_signature_md(operation.get(), hash.digest()) })
            .map(|()| operation)
    }

    fn transform(
        &self,
        operation: &Owned<lc::EVP_PKEY_CTX>,
        run: Transform,
        input: &[u8],
    ) -> Option<Vec<u8>> {
        let mut output = vec![0; self.size()];
        let mut length = output.len();
        // SAFETY: `length` tells AWS-LC how much room `output` has, and `input` is only read.
        succeeded(unsafe {
            run(operation.get(), output.as_mut_ptr(), &mut length, input.as_ptr(), input.len())
        })?;
        output.truncate(length);
        Some(output)
    }
}

impl Hash {
    fn digest(self) -> *const lc::EVP_MD {
        // SAFETY: both only return the address of a static table.
        unsafe {
            match self {
                Self::Sha1 => lc::EVP_sha1(),
                Self::Sha224 => lc::EVP_sha224(),
            }
        }
    }
}
