// The shader's side of `step_arguments`.
module settings;

// The rules; Lion is the third.
public static const int sgd = 0;
public static const int adam = 1;

/// The host takes the complements and the bias corrections in f64.
public struct Settings {
    public float lr, decay, gradScale;
    public float beta1, complement1, beta2, complement2;
    public float eps, inverseCorrection1, inverseCorrection2;
}
